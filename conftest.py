from pathlib import Path

pytest_plugins = ["layoutcts.pytest_plugin"]

_SUITE_TESTS = Path(__file__).with_name("tests")


def pytest_ignore_collect(collection_path, config):
    """A conformance run has no use for the suite's own tests, or for the tools that they import."""
    if config.option.markexpr == "conformance" and collection_path.is_relative_to(_SUITE_TESTS):
        return True
    return None
