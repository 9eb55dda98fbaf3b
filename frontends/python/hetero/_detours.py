"""Sends the calls of another library's function to one of ours, under whatever name they are made.

Libraries bind such functions when they are imported, so it is the function's code that changes, not its name.
"""

import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any


def _forward(*arguments: object, **keywords: object) -> object:
    target: Any = "the target"
    return target(*arguments, **keywords)


class Detour:
    """`replacement` takes the function as it was, and then the call's arguments."""

    def __init__(self, function: FunctionType, replacement: Callable[..., Any]) -> None:
        self._function = function
        self._code = function.__code__
        self._signature = inspect.signature(function)
        original = FunctionType(self._code, function.__globals__, function.__name__, function.__defaults__)
        original.__kwdefaults__ = function.__kwdefaults__

        def target(*arguments: object, **keywords: object) -> object:
            return replacement(original, *arguments, **keywords)

        constants = (target if each == "the target" else each for each in _forward.__code__.co_consts)
        self._detour = _forward.__code__.replace(co_consts=tuple(constants), co_name=self._code.co_name)

    def open(self) -> None:
        self._function.__code__ = self._detour
        vars(self._function)["__signature__"] = self._signature

    def close(self) -> None:
        self._function.__code__ = self._code
        vars(self._function).pop("__signature__", None)
