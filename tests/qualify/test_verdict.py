from collections import Counter

import pytest

from layoutcts.cases.outcomes import Outcome
from layoutcts.results.summary import Tally, conclude


@pytest.mark.parametrize(
    ("letters", "qualifying", "interrupted", "expired", "conclusion"),
    [
        ("pi", True, False, False, ("conformant", 0)),
        ("pu", True, False, False, ("conformant_in_part", 0)),
        ("pw", True, False, False, ("conformant_in_part", 0)),
        ("p", False, False, False, ("incomplete", 0)),
        ("pn", True, False, False, ("incomplete", 3)),
        ("p", True, True, False, ("incomplete", 3)),
        ("iuw", True, False, False, ("incomplete", 3)),
        ("pf", False, True, False, ("not_conformant", 1)),
        ("pc", True, False, False, ("not_conformant", 1)),
        ("pt", True, False, False, ("not_conformant", 1)),
        ("p", True, False, True, ("not_conformant", 1)),
    ],
)
def test_verdict_and_exit_status(letters, qualifying, interrupted, expired, conclusion):
    assert conclude(Tally(Counter(map(Outcome, letters))), qualifying, interrupted, expired) == conclusion
