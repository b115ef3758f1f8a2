import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from support import require

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

TESTS = Path(__file__).parent


@pytest.fixture(scope="session")
def cli():
    def run(*words, **options):
        paths = [str(TESTS), *filter(None, [os.environ.get("PYTHONPATH")])]
        options["env"] = {**os.environ, "PYTHONPATH": os.pathsep.join(paths), **options.get("env", {})}
        command = [sys.executable, "-m", "layoutcts", *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, **{"timeout": 600, **options})

    return run


@pytest.fixture(scope="session")
def onednn():
    return "onednn:" + require(os.environ.get("DNNLROOT"), "oneDNN (set DNNLROOT)")


@pytest.fixture(scope="session")
def samples():
    folder = TESTS.parent.parent / "shared" / "samples"
    if not folder.is_dir():
        pytest.skip("oneDNN's sample inputs are not beside this checkout")
    return folder
