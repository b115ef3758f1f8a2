# Rendered by `layoutcts generate`. Do not edit: render it again.
# file test_listed.py, operation none, templates 9ac1337b53c8, text ca886fb8bd91
"""The cases that --case and --from name."""


def test_family(family, run_family):
    run_family(family)
