"""`memgrowth attach`, as a user runs it."""

import contextlib
import os
import pty
import shutil
import signal
import sys

import psutil
import pytest

from tests.support.attaching import Target, needs_ptrace, read_until
from tests.support.command import JOBS, wait_for

pytestmark = needs_ptrace

STEP = ("--step", "__main__:step")
LOADED = "The agent is in process"


def detach(attacher):
    attacher.send_signal(signal.SIGINT)
    stdout, stderr = attacher.communicate()
    assert (attacher.returncode, stdout) == (0, ""), stderr
    return stderr


def test_a_running_leak_is_found_and_ctrl_c_leaves_the_job_unharmed(memgrowth_cli):
    target = Target(memgrowth_cli, sys.executable, "leak")
    attacher = memgrowth_cli.start("attach", target.pid, *STEP, "--name", "late", "--tag", "a=b")
    read_until(attacher.stderr, LOADED)
    wait_for(lambda: memgrowth_cli.recording().steps.height > 200)
    assert "leak" in detach(attacher)
    assert target.hooks()["agents"] == 0
    report, recording = memgrowth_cli.report("late"), memgrowth_cli.recording()
    assert (report["verdict"], report["step_source"]) == ("leak", "function")
    assert report["ending"]["kind"] == "detached"
    assert report["rate"]["bytes_per_step"] == pytest.approx(200_000, rel=0.1)
    assert recording.steps["malloc_in_use_bytes"].count() > 100
    assert recording.manifest.tags == {"a": "b"}
    target.check_unharmed()


def test_one_attach_tells_that_only_the_peak_rose(memgrowth_cli):
    job = memgrowth_cli.spawn(sys.executable, JOBS / "peaks_on_request.py")
    assert job.stdout.readline() == "ready\n"
    attacher = memgrowth_cli.start("attach", job.pid, *STEP)
    read_until(attacher.stderr, LOADED)
    print(file=job.stdin, flush=True)
    assert job.stdout.readline() == "done\n"
    assert "peak-only" in detach(attacher)
    report = memgrowth_cli.report()
    assert (report["verdict"], report["steps"]) == ("peak-only", 80)
    assert report["peak_rate"]["bytes_per_step"] == pytest.approx(500_000, rel=0.1)


def test_outside_only_reads_and_duration_ends_it(memgrowth_cli):
    target = Target(memgrowth_cli, sys.executable, "asleep")
    result = memgrowth_cli("attach", target.pid, "--outside", "--duration", 0.5)
    assert result.returncode == 0, result.stderr
    assert "RSS" in result.stderr and "\x1b" not in result.stderr
    assert set(memgrowth_cli.recording().samples["origin"]) == {"recorder"}
    assert "_memgrowth_agent" not in target.modules()
    target.check_unharmed()


def test_a_reader_of_stderr_that_has_gone_does_not_fail_the_attach(memgrowth_cli):
    target = Target(memgrowth_cli, sys.executable, "asleep")
    attacher = memgrowth_cli.start("attach", target.pid, "--outside", "--duration", 0.5)
    attacher.stderr.close()
    assert attacher.wait() == 0
    assert memgrowth_cli.report()["ending"]["kind"] == "detached"


def test_the_resource_tracker_of_multiprocessing_is_left_alone(memgrowth_cli):
    code = (
        "import multiprocessing.resource_tracker as tracker, time; tracker.ensure_running()\n"
        "print(flush=True)\nwhile True: time.sleep(0.01)"
    )
    job = memgrowth_cli.spawn(sys.executable, "-c", code)
    job.stdout.readline()
    (tracker,) = psutil.Process(job.pid).children()
    wait_for(lambda: tracker.status() == psutil.STATUS_SLEEPING)
    attacher = memgrowth_cli.start("attach", job.pid)
    read_until(attacher.stderr, LOADED)
    detach(attacher)
    recording = memgrowth_cli.recording()
    assert tracker.pid in recording.samples["pid"]
    assert not [note for note in recording.events_of("note") if str(tracker.pid) in note["text"]]


def test_a_terminal_gets_one_line_that_is_redrawn_and_makes_way_for_messages(memgrowth_cli):
    target = Target(memgrowth_cli, sys.executable, "asleep")
    screen, terminal = pty.openpty()
    attacher = memgrowth_cli.start("attach", target.pid, *STEP, stderr=terminal)
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as reader:
        while shown.rpartition(b"\n")[2].count(b"  step ") < 2:
            shown += reader.read(4096)
        attacher.kill()
    assert shown.rpartition(b"\n")[2].count(b"\r\x1b[K0:") >= 2
    assert f"\r\x1b[Kmemgrowth: {LOADED}".encode() in shown


def test_a_deleted_runs_directory_ends_the_attach(memgrowth_cli, runs_dir):
    target = Target(memgrowth_cli, sys.executable, "asleep")
    attacher = memgrowth_cli.start("attach", target.pid)
    read_until(attacher.stderr, LOADED)
    wait_for(lambda: shutil.rmtree(runs_dir, ignore_errors=True) or not runs_dir.exists())
    assert "no verdict" in attacher.communicate(timeout=60)[1]
    target.check_unharmed()


@pytest.mark.parametrize(
    ("end", "kind", "code", "number"),
    [("exit 7", "exited", 7, None), ("kill -TERM $$", "signalled", None, 15)],
)
def test_a_job_that_ends_has_its_status_recorded(memgrowth_cli, end, kind, code, number):
    job = memgrowth_cli.spawn("sh", "-c", f"read line; {end}")
    attacher = memgrowth_cli.start("attach", job.pid)
    read_until(attacher.stderr, "RSS")
    job.stdin.close()
    assert attacher.wait() == 0
    manifest = memgrowth_cli.recording().manifest
    assert (manifest.exit.kind, manifest.exit.code, manifest.exit.signal) == (kind, code, number)
    assert "no CPython was found" in manifest.notes[0]


def test_every_python_below_a_shell_gets_an_agent_whenever_it_starts(memgrowth_cli):
    script = f'"{sys.executable}" "{JOBS / "attach_family.py"}"; true'
    shell = memgrowth_cli.spawn("sh", "-c", script)
    pids = [*map(int, shell.stdout.readline().split())]
    attacher = memgrowth_cli.start("attach", shell.pid)
    read_until(attacher.stderr, LOADED)
    print(file=shell.stdin, flush=True)
    spawned, forked, replaced = map(int, shell.stdout.readline().split())

    def pids_of(kind):
        return {event["pid"] for event in memgrowth_cli.recording().events_of(kind)}

    wait_for(lambda: pids_of("agent_started") == {*pids, spawned, replaced})
    detach(attacher)
    assert pids_of("agent_stopped") == {*pids, spawned, forked, replaced}


def test_two_attaches_at_once_both_record_and_leave_no_hook(memgrowth_cli):
    target = Target(memgrowth_cli, sys.executable, "asleep")
    attachers = [memgrowth_cli.start("attach", target.pid, *STEP, "--name", name) for name in "ab"]
    target.wait_for_agents(2)
    for name in "ab":
        wait_for(lambda name=name: memgrowth_cli.recording(name).step_source == "function")
    for attacher in attachers:
        detach(attacher)
    target.check_unharmed()


def test_the_agent_leaves_when_its_attacher_is_killed(memgrowth_cli):
    target = Target(memgrowth_cli, sys.executable, "asleep")
    attacher = memgrowth_cli.start("attach", target.pid, *STEP)
    read_until(attacher.stderr, LOADED)
    os.killpg(attacher.pid, signal.SIGKILL)
    target.check_unharmed()
    assert memgrowth_cli.recording().steps["python_blocks"].count()


def test_an_injection_is_finished_when_its_attacher_is_killed(memgrowth_cli):
    target = Target(memgrowth_cli, sys.executable, "asleep")
    attacher = memgrowth_cli.start("attach", target.pid)

    def injector():
        for child in psutil.Process(attacher.pid).children():
            with contextlib.suppress(psutil.Error):
                if "memgrowth.recorder.attach.injector" in child.cmdline():
                    return child
        return None

    wait_for(injector)
    os.killpg(attacher.pid, signal.SIGKILL)
    with open(f"/proc/{target.pid}/maps") as maps:
        wait_for(lambda: maps.seek(0) or "-w-p" in maps.read())
    assert target.process.communicate() == ("done\n", "")


def test_a_job_that_never_wakes_is_recorded_from_outside_with_the_reason(memgrowth_cli):
    target = Target(memgrowth_cli, sys.executable, "blocked")
    attacher = memgrowth_cli.start("attach", target.pid)
    read_until(attacher.stderr, "from outside for now")
    detach(attacher)
    recording = memgrowth_cli.recording()
    assert "asleep, blocked" in recording.manifest.notes[0]
    assert recording.samples.height > 1
    target.check_unharmed()


def test_steps_come_from_a_log_file(memgrowth_cli, tmp_path):
    log = tmp_path / "job.log"
    log.touch()
    job = memgrowth_cli.spawn("sh", "-c", f'while sleep 0.05; do echo "step" >> "{log}"; done')
    attacher = memgrowth_cli.start("attach", job.pid, "--step-log", "step", "--log-file", log)
    read_until(attacher.stderr, "RSS")
    wait_for(lambda: memgrowth_cli.recording().step_source == "log")
    detach(attacher)


def test_a_pid_that_is_gone_is_an_error(memgrowth_cli):
    job = memgrowth_cli.spawn("true")
    job.wait()
    result = memgrowth_cli("attach", job.pid)
    assert result.returncode == 2
    assert f"No process {job.pid} is running" in result.stderr


def test_a_thread_is_an_error_that_names_its_process(memgrowth_cli):
    target = Target(memgrowth_cli, sys.executable, "asleep")
    thread = max({each.id for each in psutil.Process(target.pid).threads()} - {target.pid})
    result = memgrowth_cli("attach", thread)
    assert result.returncode == 2
    assert f"Attach to its process, {target.pid}" in result.stderr


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("--step-log", "loss"), "--step-log and --log-file go together"),
        (("--step-log", "loss", "--log-file", "absent.log"), "absent.log"),
        (("--outside", *STEP), "--step needs the agent"),
        (("--duration", "nan"), "above zero"),
    ],
)
def test_bad_options_are_errors_and_leave_no_run(memgrowth_cli, runs_dir, options, complaint):
    result = memgrowth_cli("attach", memgrowth_cli.spawn("cat").pid, *options)
    assert result.returncode == 2
    assert complaint in result.stderr
    assert not list(runs_dir.glob("*"))


def test_a_torch_job_gives_its_optimizer_steps(memgrowth_cli, frameworks_python):
    job = memgrowth_cli.spawn(frameworks_python, JOBS / "attach_torch.py")
    job.stdout.readline()
    attacher = memgrowth_cli.start("attach", job.pid)
    read_until(attacher.stderr, LOADED)
    wait_for(lambda: memgrowth_cli.recording().steps.height > 300)
    detach(attacher)
    report = memgrowth_cli.report()
    assert (report["verdict"], report["step_source"]) == ("leak", "optimizer")
    assert job.poll() is None
