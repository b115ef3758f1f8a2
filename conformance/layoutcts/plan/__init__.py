"""Which cases a run holds, as families."""
