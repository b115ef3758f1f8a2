"""Hypothesis strategies for your own tests: `tags(rank=None)` and `case_ids(*ops)`."""

from layoutcts.triage.strategies import case_ids, tags

__all__ = ["case_ids", "tags"]
