import gzip

import pytest

from layoutcts import textfiles
from layoutcts.errors import UsageError
from layoutcts.textfiles import read_lines, read_text

LINES = ["first = 'é'", "", "  [table]", "2x3"]
TEXT = "\n".join(LINES) + "\n"


def saved(tmp_path, content):
    path = tmp_path / "file"
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_encodings_and_endings(tmp_path, monkeypatch, encoding, mark, ending):
    monkeypatch.setattr(textfiles, "_CHUNK_BYTES", 9)  # characters and endings straddle chunks
    assert list(read_lines(saved(tmp_path, (mark + ending.join(LINES)).encode(encoding)))) == LINES


def test_windows_code_page(tmp_path):
    assert read_text(saved(tmp_path, TEXT.encode("cp1252"))) == TEXT


@pytest.mark.parametrize(
    "prefix",
    [
        "2026-03-01T10:20:30.1234567Z ",
        "[2026-03-01T10:20:30.123Z] ",
        "2026-03-01 10:20:30,123 ",
        "2026-03-01T10:20:30.123456Z 01O ",
        "10:20:30 ",
        "[10:20:30] ",
        "\x1b[0K\x1b[32;1m",
        "\x1b[90m10:20:30\x1b[0m ",
    ],
)
def test_prefixes_from_ci(tmp_path, prefix):
    assert read_text(saved(tmp_path, "".join(f"{prefix}{line}\n" for line in LINES).encode())) == TEXT


def test_unreadable_files(tmp_path):
    for path, cause in [(tmp_path / "absent", "No such file"), (tmp_path, "directory"), ("a\0b", "null byte")]:
        with pytest.raises(UsageError, match=cause):
            read_text(path)
    with pytest.raises(UsageError, match="compressed"):
        read_text(saved(tmp_path, gzip.compress(b"2x3")))


def test_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(textfiles, "MAX_TEXT_CHARACTERS", 100)
    assert len(list(read_lines(saved(tmp_path, b"line\n" * 50)))) == 50
    with pytest.raises(UsageError, match="larger than the limit"):
        read_text(tmp_path / "file")
    with pytest.raises(UsageError, match="a line is longer"):
        list(read_lines(saved(tmp_path, b"x" * 200)))
