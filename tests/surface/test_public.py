"""What was released stays: names, arguments, commands and flags; and nothing joins them by accident."""

import runpy
from pathlib import Path

HERE = Path(__file__).parent
RELEASED = set((HERE / "frozen" / "surface.txt").read_text().splitlines())
TODAY = set(runpy.run_path(str(HERE / "public.py"))["surface"]())


def test_all_that_was_released_is_still_there():
    assert sorted(RELEASED - TODAY) == []


def test_all_that_is_public_is_listed():
    assert sorted(TODAY - RELEASED) == []
