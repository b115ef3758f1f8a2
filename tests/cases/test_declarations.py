"""Only the declarations, their templates and the backends know an operation or a role by name."""

import ast
from pathlib import Path

import layoutcts
from layoutcts.cases.case import POST_OPS, WORKSPACE, post_op_kind
from layoutcts.cases.registry import BUILT_IN_OPERATIONS, operation

PACKAGE = Path(layoutcts.__file__).parent
NAMES = {name for op in BUILT_IN_OPERATIONS for name in (op, *operation(op).roles)}
# A kind of post-op may be called as an operation is, and any operation may have a workspace.
NAMES -= {*map(post_op_kind, POST_OPS), WORKSPACE}

MAY_NAME_THEM = {
    "ops/": "the declarations",
    "adapters/": "backends",
    "starter/templates/": "a backend",
    "bench/numpy_copy.py": "a backend",
    "selfcheck/chunks.py": "a backend",
    "selfcheck/catalogue/": "each planted fault is a kernel of one operation",
    "bench/sets/drawn.py": "a list of cases, as an operation's template is",
    "formats/format.py": "`weights` is also one of OpenVINO's kinds of format",
    "formats/openvino_names.py": "likewise",
    "graphs.py": "a graph has a program in place of declared operands, and this is its public interface",
    "cli/graph.py": "the command that explains such a program",
    "cli/__init__.py": "the name of that command",
    "runner/native/abi_graph.py": "such a program as C structs",
    "triage/shrink_graph.py": "the shrinking of such a program",
}


def names_in(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Constant) and node.value in NAMES:
            yield node.value
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("layoutcts.ops."):
            yield node.module


def test_the_harness_names_no_operation_and_no_role():
    paths = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    harness = [name for name in paths if not name.startswith((*MAY_NAME_THEM, "_native/"))]
    assert {name: found for name in harness if (found := set(names_in(paths[name])))} == {}
    for place in MAY_NAME_THEM:
        assert any(any(names_in(path)) for name, path in paths.items() if name.startswith(place)), place
