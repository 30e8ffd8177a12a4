"""Whole runs: from a job's growth to the line in its report."""

import signal
import subprocess
import sys

import pytest

from memgrowth.analysis.growth.wording import MAY_BE_A_CACHE
from tests.support.attaching import Target, needs_ptrace
from tests.support.command import JOBS, wait_for
from tests.support.pythons import python

STEP = ("--step", "__main__:step")
SIZE = 200_000


@pytest.fixture
def record(memgrowth_cli):
    def record(*arguments, job="leaks.py", options=(), **others):
        return memgrowth_cli.record(f"tracing/{job}", *arguments, options=STEP + options, **others)

    return record


def only_site(report, kind):
    assert report["verdict"] == "leak"
    (site,) = report["sites"]
    assert site["source"].endswith(f"# {kind}")
    assert site["bytes_per_step"] == pytest.approx(SIZE, rel=0.35)
    return site


@pytest.mark.parametrize("version", ["3.9", "3.14"])
def test_the_users_line_leads_and_neither_churn_nor_a_full_cache_is_blamed(record, version):
    report = record("library", python=python(version))
    site = only_site(report, "library")
    assert site["explanation"] == "held by __main__.history (list, 1 more item per step)"
    assert site["stack"][-1]["file"].endswith("decoder.py")
    assert any("def library" in frame["source"] for frame in site["context"])
    assert report["tracing"]["explained_share"] > 0.8
    assert f"leaks.py:{site['line']}" in report["action"]


@pytest.mark.parametrize(
    ("kind", "holder"),
    [
        ("after_warm_up", "__main__.history"),
        ("each_epoch", "__main__.history"),
        ("one_block", "__main__.log"),
        ("in_library", ".filters"),
    ],
)
@pytest.mark.heavy
def test_the_line_and_holder_are_named(record, kind, holder):
    assert only_site(record(kind), kind)["holder"].endswith(holder)


@needs_ptrace
def test_the_line_and_holder_are_named_under_attach(memgrowth_cli):
    target = Target(memgrowth_cli, sys.executable, "leak")
    attacher = memgrowth_cli.start("attach", target.pid, *STEP)
    memgrowth_cli.wait_until_recording()
    wait_for(lambda: memgrowth_cli.recording().steps.height > 150)
    attacher.send_signal(signal.SIGINT)
    attacher.communicate()
    (site,) = memgrowth_cli.report()["sites"]
    assert site["source"].startswith("kept.append(")
    assert site["explanation"] == "held by __main__.kept (list, 1 more item per step)"
    target.check_unharmed()


@pytest.mark.heavy
def test_a_leak_is_told_from_the_growing_batch_beside_it(record):
    report = record("beside_growing_batch")
    only_site(report, "beside_growing_batch")
    assert "__main__.history keeps" in report["evidence"]


@pytest.mark.parametrize("kind", ["library", "malloc"])
@pytest.mark.heavy
def test_a_workers_line_is_named(record, memgrowth_cli, kind):
    site = only_site(record(kind, "worker"), kind)
    assert site["pid"] != memgrowth_cli.recording().manifest.pid


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("cycles", "cycles (Node"),
        ("native_reference", "native code keeps it, and this line only allocated it"),
        ("malloc", "native memory that this line takes"),
        ("mapping", "native memory that this line takes"),
    ],
)
def test_a_site_with_no_holder_says_why(record, kind, words):
    report = record(kind)
    site = only_site(report, kind)
    assert site["holder"] is None
    assert words in site["explanation"]
    assert (MAY_BE_A_CACHE in report["findings"][0]["caveats"]) == (kind == "native_reference")


@pytest.mark.parametrize("kind", ["twin_mallocs", "malloc_in_thread"])
@pytest.mark.heavy
def test_no_line_is_blamed_where_none_is_certain(record, kind):
    report = record(kind)
    assert (report["verdict"], report["sites"]) == ("leak", [])
    assert "native memory, line unknown" in report["tracing"]["remark"]


def test_one_rise_of_rss_within_a_window_is_no_reason_to_follow_lines(record, memgrowth_cli):
    record("beside_one_rise")
    recording = memgrowth_cli.recording()
    assert recording.steps["rss_bytes"].diff().max() > 90 * SIZE
    parts = recording.events_of("tracing_part")
    assert {part["stage"] for part in parts} == {"allocations"}


def test_a_filling_cache_that_fits_is_bounded(record):
    report = record("small_cache")
    assert (report["verdict"], report["sites"]) == ("bounded", [])
    assert report["findings"][0]["plateau_bytes"] == pytest.approx(1000 * SIZE, rel=0.2)


@pytest.mark.heavy
def test_a_filling_cache_that_does_not_fit_is_a_leak_that_names_its_bound(record):
    report = record("huge_cache")
    only_site(report, "huge_cache")
    assert "1,000,000,000 items" in report["evidence"]


@pytest.mark.parametrize(("kind", "mode"), [("nothing", "auto"), ("library", "off")])
def test_a_job_is_not_traced_if_it_is_flat_or_tracing_is_off(record, memgrowth_cli, kind, mode):
    assert record(kind, options=("--trace", mode))["sites"] == []
    assert memgrowth_cli.recording().steps["tracing_bytes"].drop_nulls().is_empty()


def test_loading_before_the_named_step_is_not_traced(memgrowth_cli):
    report = memgrowth_cli.record("tracing/loads_first.py", options=("--step", "__main__:step"))
    assert report["steps"] == 30
    assert not memgrowth_cli.recording().events_of("tracing_window")


@pytest.mark.heavy
def test_tracing_a_flat_job_names_no_site(record):
    report = record("nothing", options=("--trace", "always"))
    assert report["tracing"]["windows"]
    assert (report["verdict"], report["sites"]) == ("stable", [])


@pytest.mark.heavy
def test_other_allocator_hooks_keep_tracing_off_unless_asked_for(record, monkeypatch):
    monkeypatch.setenv("PYTHONMALLOC", "debug")
    report = record("each_epoch")
    assert not report["tracing"]["windows"]
    assert any("--trace always" in note for note in report["notes"])


@pytest.mark.parametrize("job", ["own_tools.py", "forks_in_window.py"])
def test_the_job_is_undisturbed_by_an_open_window(record, job):
    assert record(job=job)["notes"] == []


def test_steps_of_microseconds_get_their_line(runs_dir, memgrowth_cli, tmp_path):
    script = tmp_path / "calls.py"
    script.write_text(
        "import memgrowth\n"
        "kept = []\n"
        "with memgrowth.record(trace='always', quiet=True):\n"
        "    for _ in range(3000):\n"
        "        kept.append(bytes(1024))\n"
        "        memgrowth.step()\n"
    )
    subprocess.run([sys.executable, script], check=True, timeout=200)
    site = memgrowth_cli.report()["sites"][0]
    assert (site["line"], site["holder"]) == (5, "__main__.kept")


@pytest.mark.parametrize(
    ("framework", "kind", "holder"),
    [
        ("torch", "outputs", "__main__.kept"),
        ("torch", "graph", "__main__.total"),
        ("torch", "view", "__main__.kept"),
        ("torch", "hook", "_forward_hooks"),
        ("paddle", "outputs", "__main__.kept"),
        ("paddle", "graph", "__main__.total"),
    ],
)
def test_a_tensor_leak_is_named(record, frameworks_python, framework, kind, holder):
    report = record(framework, kind, job="tensors.py", python=frameworks_python)
    site = report["sites"][0]
    assert site["source"].endswith(f"# {kind}")
    assert site["holder"].endswith(holder)
    assert report["tracing"]["explained_share"] > 0.7


def test_tracing_changes_no_bit_of_a_seeded_jobs_losses(memgrowth_cli, frameworks_python):
    job = [frameworks_python, JOBS / "tracing" / "tensors.py", "torch", "graph"]
    bare = subprocess.run(job, capture_output=True, text=True, check=True, timeout=200)
    traced = memgrowth_cli("run", *STEP, "--trace", "always", "--", *job)
    assert memgrowth_cli.report()["tracing"]["windows"]
    assert traced.stdout == bare.stdout != ""


def test_importing_a_framework_and_training_is_never_traced(
    record, memgrowth_cli, frameworks_python
):
    record("torch", "nothing", job="tensors.py", python=frameworks_python)
    assert not memgrowth_cli.recording().events_of("tracing_window")


def test_arenas_that_stay_behind_for_the_next_step_are_not_traced(memgrowth_cli):
    memgrowth_cli.record("tracing/churns_arenas.py", options=("--step", "__main__:step"))
    assert not memgrowth_cli.recording().events_of("tracing_window")
