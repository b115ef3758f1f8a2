"""The runner of documented commands fails when a page is wrong."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / ".ci" / "doc_commands.py"


def follow(folder, page, *words):
    (folder / "page.md").write_text(page)
    return subprocess.run([sys.executable, SCRIPT, "page.md", *words], cwd=folder, capture_output=True, text=True)


def block(text, note=None, language="sh"):
    return (f"<!-- {note} -->\n" if note else "") + f"```{language}\n{text}\n```\n\nProse.\n\n"


def test_blocks_share_one_shell(tmp_path):
    page = (
        block("mkdir inner\ncd inner\n# a comment\n\nWORD=slow")
        + block("false", language="toml")
        + block("false", language="")
        + block("false", "not run: it needs a board")
        + block("cat > file \\\n  <<END\n$WORD && false\n\nEND\nsh -c 'exit 3'", "exits 3")
        + "1. In a list:\n\n   ```sh\n   for n in 1 2; do\n     echo $n >> file\n   done\n   ```\n"
    )
    assert follow(tmp_path, page, "--replace", "slow", "quick").returncode == 0
    assert (tmp_path / "inner" / "file").read_text() == "quick && false\n\n1\n2\n"


@pytest.mark.parametrize(
    "wrong",
    [
        block("false\ntrue"),
        block("false && true\ntrue"),
        block("false | cat"),
        block("true", "exits 1"),
        block("false\nfalse", "exits 1"),
    ],
)
def test_a_wrong_status_ends_the_run(tmp_path, wrong):
    done = follow(tmp_path, wrong + block("touch later"))
    assert done.returncode == 1
    assert f"page.md:{1 + wrong.startswith('<')}: exit status" in done.stderr
    assert not (tmp_path / "later").exists()


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ("No commands.\n", ()),
        (block("true"), ("--replace", "a", "b")),
        (block("echo 'open"), ()),
        (block("$UNSET"), ()),
    ],
)
def test_a_page_that_cannot_be_followed(tmp_path, page, words):
    assert follow(tmp_path, page, *words).returncode != 0
