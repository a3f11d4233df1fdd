"""Wraps the functions of the Python API: checks their arguments, and rewrites their messages for Python."""

import inspect
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from copy import copy
from difflib import get_close_matches
from functools import cache, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

from pydantic import BaseModel, ConfigDict, InstanceOf, TypeAdapter, ValidationError

from cotgold.advice import for_python, keep_flags
from schemas.errors import ArgumentError, CotgoldError, JudgeFailure, log
from schemas.result import Summarised

_ADVICE_FIELDS = ("notes", "caveats", "warnings")
_MANY = re.compile(r"(?:Iterable|Sequence)\[")
_RECORD = re.compile(r"\b(?:Trace|Annotation)\b")
_KEYWORDS: dict[str, bool] = {}
"""Every public keyword, and whether it is a switch."""
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_Class = TypeVar("_Class", bound=type)


def public(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Its module must have `from __future__ import annotations`, and import the types of its parameters."""
    signature = inspect.signature(function)
    for name, parameter in signature.parameters.items():
        _KEYWORDS[name] = _KEYWORDS.get(name) or str(parameter.annotation).startswith("bool")

    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        with python_advice() as outermost:
            bound = _checked(function, signature, args, keywords)
            result = function(*bound.args, **bound.kwargs)
        return _reworded(result) if outermost else result

    return call


def public_methods(cls: _Class) -> _Class:
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and (name == "__init__" or not name.startswith("_")):
            setattr(cls, name, public(method))
    return cls


def giving_folder(build: Callable[_Arguments, Any]) -> Callable[_Arguments, Path]:
    """`Workspace.release`: it takes the arguments of `build_release`, and returns only the folder."""
    method: Any = wraps(build)(lambda *args, **keywords: build(*args, **keywords).folder)
    method.__name__, method.__qualname__ = "release", "Workspace.release"
    method.__signature__ = inspect.signature(build).replace(return_annotation="Path")
    return cast(Callable[_Arguments, Path], method)


@contextmanager
def python_advice() -> Iterator[bool]:
    """Rewrites the errors and the logged warnings of a block. Yields whether it does."""
    if keep_flags.get():
        yield False
        return

    def reword(record: logging.LogRecord) -> bool:
        record.msg, record.args = for_python(record.getMessage(), _KEYWORDS), ()
        return True

    token = keep_flags.set(True)
    log.addFilter(reword)
    try:
        yield True
    except CotgoldError as error:
        if not isinstance(error, JudgeFailure) and error.args:
            error.args = (for_python(str(error), _KEYWORDS),)
        raise
    finally:
        log.removeFilter(reword)
        keep_flags.reset(token)


@contextmanager
def entered(manager: AbstractContextManager[_Result]) -> Iterator[_Result]:
    """The same context manager, with `python_advice` while it starts."""
    with ExitStack() as stack:
        with python_advice():
            value = stack.enter_context(manager)
        yield value


def _checked(
    function: Callable[..., Any],
    signature: inspect.Signature,
    args: tuple[Any, ...],
    keywords: dict[str, Any],
) -> inspect.BoundArguments:
    try:
        bound = signature.bind(*args, **keywords)
    except TypeError as error:
        known = [name for name in signature.parameters if name != "self"]
        near = [
            match for name in keywords if name not in known for match in get_close_matches(name, known, 1)
        ]
        remedy = f"Did you mean {near[0]!r}?" if near else f"It takes: {', '.join(known) or 'nothing'}."
        raise ArgumentError(f"{function.__qualname__}: {error}. {remedy}") from None
    for name, value in bound.arguments.items():
        parameter = signature.parameters[name]
        if value is None and parameter.default is not parameter.empty:
            bound.arguments[name] = parameter.default
        elif parameter.kind == parameter.VAR_POSITIONAL:
            bound.arguments[name] = tuple(_converted(function, parameter, item) for item in value)
        elif parameter.annotation is not parameter.empty:
            bound.arguments[name] = _converted(function, parameter, value)
    return bound


def _converted(function: Callable[..., Any], parameter: inspect.Parameter, value: Any) -> Any:
    hint = parameter.annotation
    if isinstance(value, os.PathLike) and "Path" in hint:
        return value if _MANY.match(hint) is None else [value]
    if isinstance(value, os.PathLike) and hint.startswith("str"):
        value = os.fspath(value)
    if _MANY.match(hint) and isinstance(value, Iterable):
        value = [value] if isinstance(value, str | BaseModel) else list(value)
    # A dictionary would be read as a record without the checks of its constructor.
    hint_of_instances = _RECORD.sub(r"InstanceOf[\g<0>]", hint)
    try:
        return _adapter(function, _MANY.sub("list[", hint_of_instances)).validate_python((value,))[0]
    except ValidationError as error:
        fault = error.errors()[0]
        wanted = f"it must be {hint.removesuffix(' | None')}" if error.error_count() > 1 else fault["msg"]
        raise ArgumentError(
            f"{function.__qualname__}: {parameter.name} cannot be {fault['input']!r:.80}; "
            f"{wanted.replace('Input should', 'it must')}."
        ) from None


@cache
def _adapter(function: Callable[..., Any], hint: str) -> TypeAdapter[Any]:
    """Validates a tuple of one value, since pydantic takes no settings for a bare model."""
    # The hint is our own source text. It is evaluated alone, since return types are imported only for mypy.
    wanted = eval(f"tuple[{hint}]", inspect.unwrap(function).__globals__, {"InstanceOf": InstanceOf})
    return TypeAdapter(wanted, config=ConfigDict(arbitrary_types_allowed=True))


def _reworded(value: Any, advice: bool = False) -> Any:
    """A result, with the advice in its notes rewritten. `advice` says that the value is such a field."""
    if isinstance(value, str):
        return for_python(value, _KEYWORDS) if advice else value
    if type(value) in (list, tuple):
        return type(value)(_reworded(item, advice) for item in value)
    if isinstance(value, Summarised) or (isinstance(value, BaseModel) and hasattr(value, "caveats")):
        fields = {name: _reworded(item, name in _ADVICE_FIELDS) for name, item in vars(value).items()}
        value = copy(value)
        vars(value).update(fields)
    return value
