"""Cases on a target with no Python. The host stages and judges; the target places, executes and compares."""

from layoutcts.runner.remote.session import RemoteSession

__all__ = ["RemoteSession"]
