"""Rewrites the flags and commands in a message as keywords and methods, for a caller in Python.

Messages are written once, for the command line.
"""

import re
from collections.abc import Mapping
from contextvars import ContextVar

keep_flags = ContextVar("keep_flags", default=False)
"""Set while a command runs, and inside a call whose caller does the rewriting."""

_RENAMED = {
    "all": "everything",
    "annotator": "annotators",
    "author": "authors",
    "from": "source",
    "map": "columns",
    "min": "thresholds",
    "o": "out",
    "trace": "traces",
    "w": "folder",
    "workspace": "folder",
}
_METHODS = {
    "annotate": "Workspace.audit",
    "import": "Workspace.import_traces",
    "leaderboard judges": "Workspace.judge_leaderboard",
    "prompts": "cotgold.copy_prompts",
    "verify": "cotgold.verify",
}
QUOTED = r"""(?<!\w)(?:'[^'\n]*'|"[^"\n]*")(?!\w)"""
_WORD = r"[^\s,;?)`]*[^\s,;?)`.:]"
_PAIR = rf"(?:{QUOTED}|\w+=(?:{_WORD})?)"
# In a sentence, the word after a flag is its value only where it cannot be an English word.
_VALUE = rf"{QUOTED}|(?!-)(?=\S*(?:[A-Z]{{2}}|\d|\w[_/:.]\w|://)){_WORD}"
_PAIRS = rf"--(?P<pairs>map|min) {_PAIR}(?: --(?P=pairs) {_PAIR})*"
_FLAG = r"(?:--|-(?=[ow]\b))(?P<flag>[a-z][\w-]*)"
_IN_SENTENCE = re.compile(
    rf"`cotgold (?P<command>[^`]+)`|(?<![\w-])`?(?:{_PAIRS}|{_FLAG}(?: (?P<value>{_VALUE}))?)`?"
    rf"|`[^`]*`|{QUOTED}"
)
_IN_COMMAND = re.compile(rf"{_PAIRS}|{_FLAG}(?: (?P<value>{QUOTED}|[^\s-]\S*))?|(?P<argument>{QUOTED}|\S+)")
_COMMAND_NAME = re.compile(r"annotate [a-z]+|leaderboard judges|\S+")


def keyword_of(flag: str) -> str:
    name = flag.lstrip("-")
    return _RENAMED.get(name, name.replace("-", "_"))


def for_python(message: str, keywords: Mapping[str, bool]) -> str:
    """`keywords` says of each keyword whether it is a switch. Quoted text and other programs' flags stay."""

    def rewrite(found: re.Match[str]) -> str:
        if found["command"]:
            return f"`{_call(found['command'], keywords)}`"
        flag = found["flag"] or found["pairs"]
        return f"`{_argument(found, keywords)}`" if flag and keyword_of(flag) in keywords else found[0]

    return _IN_SENTENCE.sub(rewrite, message)


def _call(command: str, keywords: Mapping[str, bool]) -> str:
    name = next(_COMMAND_NAME.finditer(command))
    method = _METHODS.get(name[0]) or "Workspace." + name[0].replace("annotate ", "audit.").replace("-", "_")
    arguments = [
        _literal(found["argument"]) if found["argument"] else _argument(found, keywords)
        for found in _IN_COMMAND.finditer(command, name.end())
    ]
    return f"{method}({', '.join(arguments)})" if arguments else method


def _argument(found: re.Match[str], keywords: Mapping[str, bool]) -> str:
    keyword = keyword_of(found["flag"] or found["pairs"])
    if found["pairs"]:
        # A column's number is its name, so it is text too.
        spelt = repr if keyword == "columns" else _literal
        pairs = (pair.strip("'\"` ").partition("=") for pair in found[0].split(f"--{found['pairs']} ")[1:])
        return f"{keyword}={{{', '.join(f'{key!r}: {spelt(value)}' for key, _, value in pairs)}}}"
    if found["value"]:
        return f"{keyword}={_literal(found['value'])}"
    return f"{keyword}=True" if keywords.get(keyword) else keyword


def _literal(value: str) -> str:
    """A number, a placeholder in capitals and quoted text stay as they are."""
    return value if re.fullmatch(rf"-?[\d.]+|[A-Z_]+|{QUOTED}", value) else repr(value)
