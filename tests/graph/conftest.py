import json
from pathlib import Path

import pytest

from layoutcts.plan.families import ListedFamily
from layoutcts.runner.settings import Settings
from layoutcts.runner.workers import Worker


@pytest.fixture(scope="session")
def example():
    return Path(__file__).parents[2] / "docs" / "examples" / "attention.json"


@pytest.fixture
def document(example):
    return json.loads(example.read_text())


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "graph.json"
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
        return path

    return save


@pytest.fixture(scope="session")
def run_on():
    def run(spec, cases, isa=None):
        with Worker(Settings(spec, isa)) as worker:
            return worker.run(ListedFamily("graphs", tuple(cases)))

    return run
