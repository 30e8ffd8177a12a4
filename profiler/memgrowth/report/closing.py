"""The end of a recording: its journals are sealed, and its verdict is printed on stderr."""

import contextlib
import subprocess
import sys
from pathlib import Path

from memgrowth.errors import MemgrowthError
from memgrowth.recorder.live.judge import helper_environment
from memgrowth.recorder.messages import say


def close_run(node_directory: Path, run_directory: Path, quiet: bool = False) -> None:
    """Whatever goes wrong, it raises nothing, and the journals still open."""
    try:
        # rich raises SystemExit at a closed pipe.
        with contextlib.suppress(OSError, KeyboardInterrupt, SystemExit):
            _seal(node_directory)
            if sys.stderr and not quiet:
                _print_verdict(run_directory)
    except MemgrowthError as error:
        say(f"no verdict. {error}")
    except Exception as error:  # noqa: BLE001 - the job's last words must not be our traceback
        say(f"no verdict, by a fault of memgrowth: {error!r}")


def close_run_apart(node_directory: Path, run_directory: Path) -> None:
    """In a process of its own. Under the job's limits polars can abort, or be killed, and a
    scheduler would take that for the job's status."""
    command = [sys.executable, "-P", "-m", __name__, str(node_directory), str(run_directory)]
    with contextlib.suppress(OSError, KeyboardInterrupt):
        if subprocess.call(command, stdin=subprocess.DEVNULL, env=helper_environment()):
            say(f"no verdict here. The run is kept: memgrowth report {run_directory}")


def _seal(directory: Path) -> None:
    from memgrowth.store.sealing import seal  # polars would double the recorder's size

    with contextlib.suppress(OSError):  # on a full disk the journals stay
        seal(directory)


def _print_verdict(directory: Path) -> None:
    from memgrowth.analysis.assessment import assess
    from memgrowth.report.terminal import print_assessment
    from memgrowth.store.recording import read_recording

    print_assessment(assess(read_recording(directory)), sys.stderr, brief=True)


if __name__ == "__main__":
    close_run(Path(sys.argv[1]), Path(sys.argv[2]))
