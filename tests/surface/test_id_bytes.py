"""A released id keeps its text, and the bytes that it gives a backend. Rows may be added, but never changed.

What fills the gaps is no part of that promise.
"""

import hashlib
from pathlib import Path

from layoutcts.cases.case import operands
from layoutcts.cases.ids import case_id
from layoutcts.cases.registry import parse_case
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.tensor import ANY, dense, geometry_of
from layoutcts.runner.executions import data_of_run
from layoutcts.runner.staging import INPUT_FILL, Stager


def digest_of_inputs(case):
    stager, digest = Stager(0), hashlib.sha256()
    for run in range(case.setup.runs):
        for role, codes in sorted(stager.answer(data_of_run(case, run)).inputs.items()):
            tensor = operands(case)[role]
            geometry = geometry_of(dense(tensor.dtype, tensor.dims) if tensor.format == ANY else tensor)
            digest.update(stager.placement(geometry, DTYPES[tensor.dtype]).pack(codes, INPUT_FILL).tobytes())
    return digest.hexdigest()[:16]


def test_released_ids_keep_their_text_and_their_bytes():
    rows = [line.split("\t") for line in (Path(__file__).parent / "frozen" / "ids.tsv").read_text().splitlines()]
    assert len(rows) > 200
    assert [[digest_of_inputs(case), case_id(case)] for case in (parse_case(name) for _, name in rows)] == rows
