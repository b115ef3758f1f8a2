"""Loads our pytest plugin for `-m conformance` alone, so that its options never clash in other projects' runs."""

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, parser: pytest.Parser, args: list[str]) -> None:
    early = early_config.known_args_namespace
    if "conformance" in (early.markexpr or ""):
        early_config.pluginmanager.import_plugin("layoutcts.pytest_plugin")
        # Until now the value in `--backend lib.so` looked like a test path, which would hide the conftest.
        early.file_or_dir = parser.parse_known_args(args).file_or_dir
