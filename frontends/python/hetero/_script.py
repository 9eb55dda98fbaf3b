"""Hands the process over to a script, a module or a command, as `python` does."""

import builtins
import os
import runpy
import sys
from importlib.machinery import BuiltinImporter, SourceFileLoader, SourcelessFileLoader
from types import ModuleType, TracebackType


def run_program(kind: str, argv: list[str]) -> None:
    """`argv[0]` is of that kind. A script is a file of source or bytecode, or a folder or zip file with a `__main__.py`.

    Unlike `runpy.run_path`, it puts nothing back afterwards. Threads, process pools and exit handlers outlive
    the script's last line, and still need its module.
    """
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __loader__=BuiltinImporter)
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    try:
        {"script": _run_script, "module": _run_module, "command": _run_command}[kind](argv, vars(main))
    except BaseException as error:
        if not isinstance(error, SystemExit) or sys.flags.inspect:
            _report_with(_without_our_frames(error.__traceback__))
        raise


def _run_script(argv: list[str], names: dict[str, object]) -> None:
    path = _absolute(argv[0])
    sys.argv = argv
    if not sys.flags.safe_path:
        del sys.path[0]
    if _holds_modules(path):
        sys.path.insert(0, path)
        # What the interpreter itself calls.
        runpy._run_module_as_main("__main__", alter_argv=False)  # type: ignore[attr-defined]
    else:
        if not sys.flags.safe_path:
            sys.path.insert(0, os.path.dirname(path if os.name == "nt" else os.path.realpath(path)))
        _run_file(path, names)


def _run_module(argv: list[str], _: dict[str, object]) -> None:
    sys.argv = ["-m", *argv[1:]]
    runpy._run_module_as_main(argv[0])  # type: ignore[attr-defined]


def _run_command(argv: list[str], names: dict[str, object]) -> None:
    sys.argv = ["-c", *argv[1:]]
    if not sys.flags.safe_path:
        sys.path[0] = ""
    exec(compile(argv[0], "<string>", "exec", dont_inherit=True), names)  # noqa: S102


def _absolute(path: str) -> str:
    """Python keeps any dots in the path, except on Windows."""
    return os.path.abspath(path) if os.name == "nt" or path == "." else os.path.join(os.getcwd(), path)


def _holds_modules(path: str) -> bool:
    for hook in sys.path_hooks:
        try:
            hook(path)
        except ImportError:
            continue
        return True
    return False


def _run_file(path: str, names: dict[str, object]) -> None:
    loader = (SourcelessFileLoader if path.endswith(".pyc") else SourceFileLoader)("__main__", path)
    names.update(__file__=path, __cached__=None, __loader__=loader)
    if isinstance(loader, SourcelessFileLoader):
        code = loader.get_code("__main__")
    else:
        # get_code() would leave a file of bytecode behind.
        code = compile(loader.get_data(path), path, "exec", dont_inherit=True)
    exec(code, names)  # type: ignore[arg-type]  # noqa: S102


def _without_our_frames(traceback: TracebackType | None) -> TracebackType | None:
    while traceback is not None and traceback.tb_frame.f_globals is globals():
        traceback = traceback.tb_next
    return traceback


def _report_with(traceback: TracebackType | None) -> None:
    """The error goes on up, so that Python ends in its own way, but the frames that it passes are not shown."""
    scripts_hook = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        sys.excepthook = scripts_hook
        sys.last_traceback = traceback
        scripts_hook(kind, error.with_traceback(traceback), traceback)

    sys.excepthook = hook
