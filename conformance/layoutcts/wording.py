"""Numbers in sentences."""


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}s"


def counted(count: int, noun: str) -> str:
    """As `1 case` or `1,200 cases`."""
    return f"{count:,} {plural(noun, count)}"
