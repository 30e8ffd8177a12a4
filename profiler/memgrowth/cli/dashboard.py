import shlex
from pathlib import Path
from typing import Annotated

import typer

import memgrowth
from memgrowth.cli.options import RunsDir
from memgrowth.errors import MemgrowthError
from memgrowth.recorder.messages import say
from memgrowth.store import layout
from memgrowth.store.catalogue import find_run, runs_directory

DEFAULT_PORT = 8050


def command(
    directory: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="The same as --runs-dir.")
    ] = None,
    host: Annotated[str, typer.Option(metavar="H", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="P", min=0, max=65_535, help="0 takes any free port.")
    ] = DEFAULT_PORT,
    prefix: Annotated[
        str, typer.Option(metavar="PATH", help="The URL path that a proxy serves it under.")
    ] = "/",
    open_browser: Annotated[bool, typer.Option("--open", help="Open it in a browser.")] = False,
    run: Annotated[
        str | None, typer.Option("--run", metavar="RUN", help="Start on this run's page.")
    ] = None,
    samples: Annotated[
        bool, typer.Option("--samples", help="Show the sample runs that come with memgrowth.")
    ] = False,
    runs_dir: RunsDir = None,
) -> None:
    """Serve the dashboard: which runs leak, since when, and did the fix work."""
    import threading
    import webbrowser

    from memgrowth_dashboard.address import run_link
    from memgrowth_dashboard.server import Server

    if sum(map(bool, (directory, runs_dir, samples))) > 1:
        raise MemgrowthError("DIR, --runs-dir and --samples each choose the runs. Give only one.")
    runs_dir = _sample_runs() if samples else runs_directory(directory or runs_dir)
    if runs_dir.is_file() or (directory and not runs_dir.exists()):
        raise MemgrowthError(f"{runs_dir} is not a directory. Give the one that holds the runs.")
    if (runs_dir / layout.MANIFEST).is_file():
        raise MemgrowthError(f"{runs_dir} is one run. {_how_to_show(runs_dir)}")
    first_page = run_link(_run_inside(run, runs_dir).name) if run else ""
    server = Server.listen(host, port, prefix)
    if not server.is_private:
        say(
            f"warning: the dashboard has no login. Anyone who can reach {host} can read the runs, "
            "with their commands and source lines. An SSH tunnel to 127.0.0.1 is safer."
        )
    say(f"serving {runs_dir} at {server.url}{first_page} (Ctrl-C stops it)")
    if open_browser:  # some launchers do not return until the page has loaded
        address = server.url + first_page
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.serve(runs_dir)


def _run_inside(reference: str, runs_dir: Path) -> Path:
    directory = find_run(reference, runs_dir)
    if directory.parent.resolve() != runs_dir.resolve():
        raise MemgrowthError(f"{directory} is not in {runs_dir}. {_how_to_show(directory)}")
    return directory


def _how_to_show(run: Path) -> str:
    arguments = shlex.join([str(run.resolve().parent), "--run", str(run.resolve())])
    return f"Show it with: memgrowth dashboard {arguments}"


def _sample_runs() -> Path:
    package = Path(memgrowth.__file__).parent
    in_wheel, in_checkout = package / "sample_runs", package.parents[1] / "sample_runs"
    return in_wheel if in_wheel.is_dir() else in_checkout
