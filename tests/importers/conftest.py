import pytest

from layoutcts.cases.ids import case_id
from layoutcts.plan.families import Skipped
from layoutcts.plan.importers import read_problems


@pytest.fixture
def read(tmp_path, monkeypatch):
    """The ids in a file named `work` that holds this text or these bytes. What is not run stays a `Skipped`."""
    monkeypatch.chdir(tmp_path)

    def problems(content, *ops):
        (tmp_path / "work").write_bytes(content if isinstance(content, bytes) else content.encode())
        return [item if isinstance(item, Skipped) else case_id(item) for item in read_problems("work", ops)]

    return problems
