import io
import shlex
import socket
import urllib.request

import polars as pl
import pytest

from memgrowth_dashboard.app import create_app
from memgrowth_dashboard.server import Server
from tests.dashboard.browsing import serve
from tests.dashboard.made_runs import make_run


@pytest.fixture
def client(runs_dir):
    make_run(runs_dir, "inside")
    return create_app(runs_dir).server.test_client()


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9000", 200),
        ("127.0.0.1:1", 200),
        ("[::1]:8050", 200),
        ("example.com", 403),
        ("localhost.example.com:8050", 403),
        ("127.0.0.1.example.com", 403),
    ],
)
def test_only_loopback_names_are_answered_on_any_port(client, host, status):
    assert client.get("/export.csv", headers={"Host": host}).status_code == status


def test_nothing_outside_the_runs_directory_is_served(client, runs_dir, tmp_path):
    outside = make_run(tmp_path, "outside")
    (runs_dir / "linked").symlink_to(outside)
    table = make_run(runs_dir, "half") / "tables" / "steps.parquet"
    table.unlink()
    table.symlink_to(outside / "tables" / "steps.parquet")
    for key in ("../outside", str(outside), "linked", "half"):
        for route in ("/export.csv", "/report.html"):
            assert client.get(route, query_string={"run": key}).status_code == 404
    assert client.get("/report.html?run=inside").status_code == 200


def test_the_summary_has_every_readable_run_and_the_runs_are_left_as_they_were(team, team_runs):
    before = {path: path.stat().st_mtime_ns for path in team_runs.rglob("*")}
    with urllib.request.urlopen(f"{team}export.csv?table=summary") as response:
        summary = pl.read_csv(io.BytesIO(response.read()))
    assert summary.height == 8
    assert dict(summary.select("run", "verdict").rows())["before"] == "leak"
    assert {path: path.stat().st_mtime_ns for path in team_runs.rglob("*")} == before


def test_a_proxy_may_strip_the_prefix(team):
    with urllib.request.urlopen(team.removesuffix("tools/memory/")) as response:
        assert b"/tools/memory/assets/address.js" in response.read()


def test_a_port_in_use_is_a_clear_error(memgrowth_cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = memgrowth_cli("dashboard", "--port", taken.getsockname()[1])
    assert result.returncode == 2
    assert "in use" in result.stderr and "--port" in result.stderr


def test_a_missing_directory_is_a_clear_error(memgrowth_cli, tmp_path):
    result = memgrowth_cli("dashboard", tmp_path / "typo")
    assert (result.returncode, "is not a directory" in result.stderr) == (2, True)


def test_binding_beyond_loopback_warns(runs_dir, monkeypatch, capsys):
    """The socket is a stand-in, so that no test listens on a network."""
    from memgrowth.cli.dashboard import command

    class Listener:
        def getsockname(self):
            return "192.0.2.1", 8050

    monkeypatch.setattr(Server, "listen", lambda *_: Server(Listener(), "/"))
    monkeypatch.setattr(Server, "serve", lambda *_: None)
    command(host="192.0.2.1")
    assert "no login" in capsys.readouterr().err


def test_one_run_given_as_the_directory_is_answered_with_a_command_that_shows_it(
    memgrowth_cli, tmp_path
):
    result = memgrowth_cli("dashboard", make_run(tmp_path / "mailed runs", "one"))
    assert result.returncode == 2
    advice = shlex.split(result.stderr.partition("memgrowth dashboard")[2])
    assert serve(memgrowth_cli, *advice).endswith("run?run=one")
