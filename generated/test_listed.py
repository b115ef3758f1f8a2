# Rendered by `layoutcts generate`. Do not edit: render it again.
"""The cases that --case and --from name."""

import pytest

pytestmark = pytest.mark.conformance

OPERATION = None


def test_family(family, run_family):
    run_family(family)
