# Rendered by `layoutcts generate`. Do not edit: render it again.
# file test_listed.py, operation none, templates c2440e9ce7ae, text ca886fb8bd91
"""The cases that --case and --from name."""


def test_family(family, run_family):
    run_family(family)
