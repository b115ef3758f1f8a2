"""What the tests of several areas share."""

import os

import pytest


def require(found, what):
    """A missing tool skips a test on a developer's machine, and fails it in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found


def outcomes_in(folder):
    """Each case's outcome letter, by id."""
    from layoutcts.results.store import Results

    return {name: letter for r in Results(folder).records() for name, letter in zip(r.ids, r.outcomes, strict=True)}
