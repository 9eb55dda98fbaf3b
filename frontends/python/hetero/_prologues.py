"""Puts a call of ours at the start of another library's function.

Programs bind such functions when they import them, so it is the function's code that changes, not its name. The
rest of it runs in its own frame, which keeps its warnings and tracebacks as they were.
"""

import ast
import inspect
import linecache
from collections.abc import Callable
from types import CodeType
from typing import Any

_PLACEHOLDER = "libhetero's hook"
_PROLOGUE = f"""
_hook = "{_PLACEHOLDER}"
_is_done, _found = _hook({{names}})
if _is_done:
    return _found
{{names}}, = _found
del _hook, _is_done, _found
"""


class Arguments(dict[str, Any]):
    """What a hook returns to let the function go on, with these arguments changed."""


class Prologue:
    """`hook` has the function's parameters. It returns the result, or Arguments, or None to change nothing.

    Raises LookupError if their parameters differ, or the function's source is missing.
    """

    def __init__(self, function: Any, hook: Callable[..., Any]) -> None:
        self._function = inspect.unwrap(function)
        self._original: CodeType = self._function.__code__
        names = self._original.co_varnames[: self._original.co_argcount + self._original.co_kwonlyargcount]
        if names != tuple(inspect.signature(hook).parameters):
            raise LookupError("its parameters are unknown")

        def call_hook(*values: object) -> tuple[bool, object]:
            found = hook(*values)
            if isinstance(found, Arguments):
                return False, tuple(map(found.get, names, values))
            return (False, values) if found is None else (True, found)

        code = self._compile_with(_PROLOGUE.format(names=", ".join(names)))
        constants = (call_hook if each == _PLACEHOLDER else each for each in code.co_consts)
        self._changed = code.replace(co_consts=tuple(constants))

    def _compile_with(self, prologue: str) -> CodeType:
        original = self._original
        first = original.co_firstlineno
        last = max(end or 0 for _, end, _, _ in original.co_positions())
        lines = linecache.getlines(original.co_filename, self._function.__globals__)[first - 1 : last]
        try:
            module = ast.parse("\n" * (first - 1) + "".join(lines))
        except SyntaxError as error:
            raise LookupError("its source has changed") from error
        definition = module.body[0] if module.body else None
        if not isinstance(definition, ast.FunctionDef) or definition.name != original.co_name:
            raise LookupError("its source is missing")
        added = ast.parse(prologue)
        for node in ast.walk(added):
            ast.copy_location(node, definition.body[0])
        after_docstring = int(ast.get_docstring(definition, clean=False) is not None)
        definition.body[after_docstring:after_docstring] = added.body
        compiled = compile(module, original.co_filename, "exec", dont_inherit=True)
        return next(
            each
            for each in compiled.co_consts
            if isinstance(each, CodeType) and each.co_name == original.co_name
        )

    def install(self) -> None:
        self._function.__code__ = self._changed

    def remove(self) -> None:
        self._function.__code__ = self._original
