"""Imports the agent under a private name, so that nothing of memgrowth is on the job's path."""

import os
import sys
from importlib.machinery import ModuleSpec

PACKAGE = "_memgrowth_agent"


def load(settings_path: str, in_full: bool = False) -> None:
    """`in_full` leaves no import for later: an attach's copy of these files goes when it ends."""
    try:
        _import(["agent", "tracing.window"] if in_full else ["agent"])
        sys.modules[f"{PACKAGE}.agent"].start(settings_path)
    except Exception as error:  # noqa: BLE001 - the boundary with the job, before the agent has its own
        _leave_word(settings_path + ".failed", repr(error))


def _import(modules: list[str]) -> None:
    if PACKAGE not in sys.modules:
        package = sys.modules[PACKAGE] = type(sys)(PACKAGE)
        package.__spec__ = ModuleSpec(PACKAGE, None, is_package=True)
        package.__path__ = [os.path.dirname(os.path.dirname(__file__))]
    try:
        for module in modules:
            __import__(f"{PACKAGE}.{module}")
    except Exception:  # the next load must not look for the rest in this copy
        for name in list(sys.modules):
            if name.partition(".")[0] == PACKAGE:
                del sys.modules[name]
        raise


def _leave_word(path: str, reason: str) -> None:
    try:
        with open(path, "w", encoding="utf-8") as file:
            file.write(reason)
    except OSError:
        pass
