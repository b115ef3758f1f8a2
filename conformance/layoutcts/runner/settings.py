"""How workers run a backend."""

from typing import NamedTuple


class Settings(NamedTuple):
    backend: str = "builtin"
    isa: str | None = None
    timeout: float = 60.0  # seconds for one case
    skip_reference: bool = False
    dump: str | None = None  # a folder for the bytes of each case
    spin: bool = False  # idle threads spin, which suits a benchmark; otherwise they yield to the other workers
