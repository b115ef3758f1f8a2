import pytest
from hypothesis import given
from hypothesis import strategies as st

from layoutcts.errors import UsageError
from layoutcts.generator.sweeps import MAX_FAMILY, rotating, sweep


def made(rows):
    @sweep(row=rows, column=lambda row: range(row), kind=rotating("abcde", 2), last=(0, 1))
    def points(row, column, kind, last):
        return row, column, kind, last

    return points


@given(st.lists(st.integers(0, 6), unique=True), st.data())
def test_any_slice_is_that_part_of_the_whole(rows, data):
    points = made(rows)
    whole = list(points.cases(0, points.size))
    assert len(set(whole)) == points.size == 4 * sum(rows)
    start, stop = sorted(data.draw(st.integers(0, points.size)) for _ in range(2))
    assert list(points.cases(start, stop)) == whole[start:stop]
    bookmark = points.bookmark(start)
    points.forget()
    assert list(points.cases(start, stop, bookmark)) == whole[start:stop]


def test_rotation_goes_by_content_and_reaches_every_choice():
    fewer, more = made([5, 9]), made([3, 9, 7, 5])
    assert set(fewer.cases(0, fewer.size)) < set(more.cases(0, more.size))
    assert {point[2] for point, _ in fewer.cases(0, fewer.size)} == set("abcde")


@pytest.mark.parametrize("size", [0, MAX_FAMILY + 1, 2.5])
def test_a_family_size_that_no_worker_could_run_is_refused(size):
    def rows(row):
        return row

    with pytest.raises(UsageError, match="rows: family_size must be from 1 to 65535"):
        sweep(family_size=size, row=(1, 2))(rows)
