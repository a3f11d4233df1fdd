"""Finds the program in a passage, and runs it against the trace's tests."""

import ast
import re
import textwrap
import warnings
from functools import lru_cache

from judger.answers.check import Check, machine_fault

_FILE = "<program>"
warnings.filterwarnings("ignore", module=_FILE)

_FENCE = re.compile(r"^[ \t]*```[ \t]*([\w+#]*)[^\n]*\n(.*?)(?:^[ \t]*```|```$|\Z)", re.S | re.M)
_OPENING = re.compile(
    r"^([ \t]*)(?:(?:async )?def \w+ ?\(|class \w+[:(]|import \w|from [\w.]+ import |@\w)", re.M
)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
_MAX_TRIMS = 40
_MAX_BLOCKS = 20
NO_PROGRAM = Check("undecided", "no program was found in the text")


def check_program(passage: str, asked: str, tests: str, entry_point: str | None) -> Check:
    if fault := _fault_of(tests):
        return Check("undecided", fault)
    preamble = _preamble(asked)
    entry_point = entry_point or _guess_entry_point(preamble, tests, passage)
    if not entry_point:
        return Check(
            "undecided", "the trace has no entry_point, and the tests do not show which function they call"
        )
    program = find_program(passage, preamble, entry_point)
    if program is None:
        return NO_PROGRAM
    # The sandbox's Python may be newer than this one, so only the sandbox decides whether the syntax is
    # valid.
    tree = _tree(program)
    code = _without_demonstration(tree, entry_point) if tree else program
    return _run(preamble, code, tests, entry_point)._replace(stated=program)


@lru_cache(maxsize=1024)
def _run(preamble: str, program: str, tests: str, entry_point: str) -> Check:
    try:
        from judger.answers.sandbox.host import run_tests
    except (ImportError, OSError, RuntimeError) as error:  # wasmtime has no library for this platform.
        raise machine_fault("the sandbox could not start", error, "Install wasmtime again.") from error
    return run_tests(preamble, program, tests, entry_point)


def _tree(code: str) -> ast.Module | None:
    try:
        return ast.parse(code, _FILE)
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return None


@lru_cache(maxsize=512)
def _fault_of(tests: str) -> str | None:
    if _tree(tests) is None:
        return "the tests are not valid Python"
    if not re.search(r"assert|\braise\b", tests):
        return "the tests assert nothing"
    if not re.search(r"^(?:def (?:check|test\w*)\(|class .*TestCase|assert\b|for |with |\w+\()", tests, re.M):
        return "the tests define no check(candidate)"
    return None


@lru_cache(maxsize=512)
def _preamble(asked: str) -> str:
    """The question's own code: its imports, its helpers and the signature to complete."""
    if (tree := _tree(asked)) is None:
        tree = _tree("\n".join(block for block in _blocks(asked) if _tree(block)))
    return _without_demonstration(tree, "") if tree else ""


def _guess_entry_point(preamble: str, tests: str, passage: str) -> str | None:
    given, written = (re.findall(r"^\s*(?:def|class) (\w+)", code, re.M) for code in (preamble, passage))
    called = [name for name in (*given, *written) if re.search(rf"(?<!def )\b{name}\b", tests)]
    return next(iter(called or given[-1:] or (written if len(set(written)) == 1 else ())), None)


def _blocks(text: str) -> list[str]:
    """The fenced Python; or with no fence, each run of lines that is code."""
    fenced = [
        textwrap.dedent(found[2])
        for found in _FENCE.finditer(text)
        if found[1].lower() in ("", "py", "python", "python3")
    ]
    if fenced:
        return fenced
    starts = [found.start() for found in _OPENING.finditer(text) if not found[1]]
    blocks, at = [], starts[-_MAX_BLOCKS] if len(starts) > _MAX_BLOCKS else 0
    while opening := _OPENING.search(text, at):
        lines = text[opening.start() :].split("\n")
        kept = _longest_code([line.removeprefix(opening[1]) for line in lines])
        blocks.append("\n".join(kept))
        at = opening.start() + sum(len(line) + 1 for line in lines[: len(kept)])
    return blocks


def _longest_code(lines: list[str]) -> list[str]:
    """Removes the prose that follows unfenced code.

    It cuts only before an unindented line, so a broken function body stays broken.
    """
    margins = [i for i, line in enumerate(lines) if i and line[:1].strip()][:_MAX_TRIMS]
    for end in (len(lines), *margins[::-1]):
        if _tree("\n".join(lines[:end])):
            return lines[:end]
    return lines[: margins[0]] if margins else lines


def find_program(passage: str, preamble: str, entry_point: str) -> str | None:
    """The last definition of the entry point, with the helpers and imports of the other blocks."""
    blocks = _blocks(passage)
    defines = re.compile(
        rf"^\s*(?:(?:async )?def|class) {re.escape(entry_point)}\b|^{re.escape(entry_point)} =", re.M
    )
    main = next(
        (block for block in reversed(blocks) if defines.search(block) and _has_body(block, entry_point)), None
    )
    if main is None:
        return _completion(passage, preamble, entry_point)
    trees = (_tree(block) for block in blocks if block is not main)
    helpers = [
        ast.unparse(node)
        for tree in trees
        for node in (tree.body if tree else ())
        if isinstance(node, _DEFINITIONS)
        and any(re.search(rf"\b{re.escape(name)}\b", main) for name in _names(node) - {entry_point})
    ]
    return "\n".join([*helpers, main])


def _names(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).split(".")[0] for alias in node.names}
    return {getattr(node, "name", "")}


def _has_body(block: str, entry_point: str) -> bool:
    """False for a function that has only a signature, as when the text quotes the question."""
    tree = _tree(block)
    if tree is None:
        return "\n" in block.strip()
    functions = [
        node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef) and node.name == entry_point
    ]
    return not functions or any(
        not (
            isinstance(line, ast.Pass)
            or (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
        )
        for line in functions[-1].body
    )


def _completion(passage: str, preamble: str, entry_point: str) -> str | None:
    """A body alone, which continues the question's signature."""
    tree = _tree(preamble)
    given = (
        [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == entry_point]
        if tree
        else []
    )
    fenced = [found[2] for found in _FENCE.finditer(passage)]
    body = (fenced[-1] if fenced else passage).strip("\n")
    if not given or f"def {entry_point}(" in body or not re.search(r"^\s*return\b", body, re.M):
        return None
    signature = f"def {entry_point}({ast.unparse(given[-1].args)}):\n"
    # A reply is often stripped, which takes the indent from its first line alone.
    for indented in (textwrap.indent(textwrap.dedent(body), "    "), "    " + body.lstrip()):
        if _tree(signature + indented):
            return signature + indented
    return None


def _without_demonstration(tree: ast.Module, entry_point: str) -> str:
    """Removes the example calls that follow a function, so that a wrong example cannot fail the tests."""

    def demonstrates(node: ast.stmt) -> bool:
        calls = {
            call.func.id
            for call in ast.walk(node)
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Name)
        }
        shows = isinstance(node, ast.Assert) or bool(calls & {entry_point, "print", "input"})
        return shows and not isinstance(node, _DEFINITIONS)

    return ast.unparse(ast.Module([node for node in tree.body if not demonstrates(node)], []))
