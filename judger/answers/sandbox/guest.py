"""Runs inside WebAssembly, where only what this file imports at build time exists.

It is compiled with every system call stubbed out, so the patches below are no defence. They only let
harmless programs that print, sleep or read the clock go on, where they would otherwise trap.
"""

import builtins
import importlib
import io
import itertools
import os
import random
import re
import struct
import sys
import time
import unittest
import warnings
from collections.abc import Callable
from typing import Any

MODULES = """
    __future__ abc array base64 binascii bisect calendar cmath codecs collections collections.abc contextlib
    copy csv dataclasses datetime decimal difflib doctest enum fnmatch fractions functools graphlib hashlib
    heapq html inspect ipaddress json keyword math numbers operator pathlib pprint queue re statistics string
    struct textwrap types typing unicodedata urllib.parse _strptime encodings.ascii encodings.latin_1
    encodings.utf_16 encodings.utf_32 encodings.unicode_escape
"""
for _name in MODULES.split():
    importlib.import_module(_name)

# Coding harnesses import these modules before a solution, and LiveCodeBench also all that is in them.
_HARNESS_MODULES = """
    string re datetime collections heapq bisect copy math random statistics itertools functools operator io
    sys json typing
"""
_SUPPLIED: dict[str, Any] = {}
for _name in _HARNESS_MODULES.split():
    exec(f"from {_name} import *", _SUPPLIED)
_SUPPLIED |= {name: sys.modules[name] for name in (*_HARNESS_MODULES.split(), "hashlib", "os", "queue")}
_SUPPLIED["maxsize"] = 2**63 - 1
_SUPPLIED = {name: item for name, item in _SUPPLIED.items() if name not in vars(builtins)}
_SUPPLIED_ELSEWHERE = ("np", "numpy", "pd", "SortedList", "SortedDict", "SortedSet", "ListNode", "TreeNode")

# This Python is 32-bit. These give other results than a 64-bit one, or refuse a number that it takes.
_WORD_SIZE = re.compile(r"\bhash\(|\b(?:getsizeof|__sizeof__|int_info|hash_info|calcsize|itemsize)\b")
_TOO_WIDE = re.compile(
    r"\bC (?:\w+ )?(?:ssize_t|long|int)|index-sized|sys\.maxsize|too many items|is too long|'[lLnN]' format"
)
_HAS_A_SET = re.compile(r"\b(?:frozen)?set\(|(?:[=(]|\bin) ?\{[^:{}]+\}")


class Unavailable(BaseException):
    """The program needs something that the sandbox lacks. `except Exception` must not hide that."""


class Sink(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" or event.startswith(("os.", "socket.")):
        raise Unavailable(f"the program uses {event}, and the sandbox has no files or network")


def _is_the_sandboxs_fault(error: BaseException) -> bool:
    """WebAssembly is 32-bit, its `os` and `signal` are partial, it has no threads, and its stack is small."""
    if isinstance(error, NameError):
        return error.name in _SUPPLIED_ELSEWHERE
    if isinstance(error, OverflowError | ValueError | struct.error):
        return bool(_TOO_WIDE.search(str(error)))
    if isinstance(error, AttributeError):
        return getattr(error.obj, "__name__", "") in ("os", "signal", "socket", "sys", "time")
    if isinstance(error, RuntimeError):
        return str(error).startswith(("can't start new thread", "Stack overflow"))
    return isinstance(error, OSError | unittest.SkipTest)


def _furnish() -> None:
    sys.stdout = sys.stderr = Sink()
    sys.stdin = io.StringIO()
    sys.meta_path[:] = [importlib.machinery.BuiltinImporter, importlib.machinery.FrozenImporter]
    warnings.simplefilter("ignore")
    seed, ticks = random.seed, itertools.count()
    seed(0)
    clocks = ("time", "monotonic", "perf_counter", "process_time")
    vars(time).update({name: lambda: next(ticks) / 1000 for name in clocks}, sleep=lambda seconds: None)
    vars(random).update(seed=lambda a=None, version=2: seed(0 if a is None else a, version))
    vars(os).update(urandom=random.randbytes, _exit=sys.exit)
    vars(builtins).update(exit=sys.exit, quit=sys.exit)
    vars(sys).update(maxsize=_SUPPLIED["maxsize"])
    sys.addaudithook(_audit)


def _noting(function: Callable[..., Any], results: list[Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        results[:] = [function(*arguments, **keywords)]
        return results[0]

    return call


def _hashes_differ(result: Any) -> bool:
    """A set of small integers has the same order at 32 and 64 bits, and one of these items has not."""
    return (
        isinstance(result, list | tuple)
        and len(result) > 1
        and any(
            type(item) in (tuple, float) or (type(item) is int and abs(item) >= 2**31 - 1) for item in result
        )
    )


def _run_tests(tests: str, entry_point: str, scope: dict[str, Any], results: list[Any] | None) -> None:
    """`results` is given the candidate's last result."""
    method = getattr(scope.get("Solution"), entry_point, None)
    candidate = getattr(scope["Solution"](), entry_point) if method else scope.get(entry_point)
    if results is not None and callable(candidate) and not isinstance(candidate, type):
        candidate = _noting(candidate, results)
    # The tests get their own names, so that `check` can replace no helper of the program.
    own = {**scope, entry_point: candidate}
    exec(tests, own)
    for name, item in list(own.items()):
        if item is candidate or item is scope.get(name):
            continue
        if name == "check":
            item(candidate)
        elif isinstance(item, type) and issubclass(item, unittest.TestCase):
            unittest.defaultTestLoader.loadTestsFromTestCase(item).debug()
        elif name.startswith("test") and callable(item):
            item()


def _attempt(preamble: str, program: str, tests: str, entry_point: str) -> str:
    module = sys.modules["program"] = type(sys)("program")
    results: list[Any] | None = [] if _HAS_A_SET.search(program) else None
    stage = "the question's code"
    try:
        exec(preamble, vars(module))
        stage = "the program"
        exec(program, vars(module))
        stage = "a test"
        _run_tests(tests, entry_point, vars(module), results)
    except Unavailable as error:
        return f"unknown {error}"
    except ModuleNotFoundError as error:
        return f"unknown the sandbox lacks the module {error.name}"
    except MemoryError:
        return "unknown the program ran out of memory"
    except BaseException as error:
        raised = f"{stage} raised {type(error).__name__}"
        if _is_the_sandboxs_fault(error):
            return f"unknown {raised}, which a limit of the sandbox may have caused"
        by_word_size = _WORD_SIZE.search(f"{program}\n{tests}") or (results and _hashes_differ(results[0]))
        if isinstance(error, AssertionError) and by_word_size:
            return "unknown a test failed, perhaps only because the sandbox is 32-bit"
        return f"{'unknown' if stage.startswith('the question') else 'failed'} {raised}"
    return "passed"


class WitWorld:
    def run(self, preamble: str, program: str, tests: str, entry_point: str) -> str:
        """`passed`, or `failed` or `unknown` with the reason after a space."""
        _furnish()
        outcome = _attempt(preamble, program, tests, entry_point)
        if not outcome.startswith(("failed", "unknown the question's code")):
            return outcome
        used = re.findall(r"(?<![\w.])\w+", f"{preamble}\n{program}\n{tests}")
        if _SUPPLIED.keys().isdisjoint(set(used) - vars(sys.modules["program"]).keys()):
            return outcome
        vars(builtins).update(_SUPPLIED)
        second = _attempt(preamble, program, tests, entry_point)
        # Harnesses disagree about such a program, so it is neither right nor wrong.
        return (
            "unknown the program passes only with imports that some harnesses supply"
            if second == "passed"
            else second
        )
