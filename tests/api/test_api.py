import subprocess
import sys
import weakref

import numpy as np
import pytest

import memgrowth


def test_a_block_is_recorded_with_its_phases_and_values(runs_dir, capfd):
    with memgrowth.record("baseline", tags={"batch": 32}) as recorded:
        for number in range(5):
            memgrowth.step(loss=np.float32(number), time=1.5, label="text")
        with memgrowth.phase('eval, "full"'):
            memgrowth.step(accuracy=0.5)

    run = memgrowth.load("baseline")
    assert run.id == recorded.id == memgrowth.load("latest").id
    assert run.steps["phase"].to_list() == [None] * 5 + ['eval, "full"']
    assert run.steps["loss"].to_list() == [0, 1, 2, 3, 4, None]
    assert run.steps["accuracy"][-1] == 0.5 and run.steps["value:time"][0] == 1.5
    assert run.verdict == "inconclusive"
    assert run.report["tags"] == {"batch": "32"} and run.report["step_source"] == "api"
    assert "'label' is not a single number" in capfd.readouterr().err


def test_a_short_phase_among_thinned_steps_keeps_its_row(runs_dir):
    with memgrowth.record(quiet=True) as run:
        for _ in range(2):
            for _ in range(20_000):
                memgrowth.step()
            with memgrowth.phase("eval"):
                memgrowth.step(accuracy=0.5)
    assert run.steps.filter(phase="eval").select("step", "accuracy").row(0) == (20_001, 0.5)


def test_a_number_can_name_a_run(runs_dir):
    with memgrowth.record(3, quiet=True) as run:
        assert run.name == "3"


def test_step_keeps_no_reference(runs_dir):
    with memgrowth.record(quiet=True):
        value = np.ones(1)
        reference = weakref.ref(value)
        memgrowth.step(loss=value)
        del value
        assert reference() is None


def test_an_error_passes_through_and_leaves_no_hook(runs_dir):
    finders = list(sys.meta_path)
    with pytest.raises(KeyError), memgrowth.record(quiet=True), memgrowth.phase("train"):
        memgrowth.step()
        raise KeyError
    memgrowth.step()
    assert memgrowth.load().steps.height == 1
    assert sys.meta_path == finders


def test_a_block_within_a_recorded_job_makes_a_run_of_its_own(memgrowth_cli):
    job = (
        "import memgrowth\n"
        "memgrowth.step()\n"
        "with memgrowth.record('inner'): len(b'x' * 80_000_000); memgrowth.step()\n"
    )
    assert memgrowth_cli("run", "--name", "outer", "--", sys.executable, "-c", job).returncode == 0
    inner, outer = memgrowth.load("inner").steps, memgrowth.load("outer").steps
    assert (inner.height, outer.height) == (1, 2)
    assert min(inner["step_peak_bytes"][-1], outer["step_peak_bytes"][-1]) > 80e6


def test_importing_memgrowth_loads_no_large_library():
    job = "import sys, memgrowth; memgrowth.step(loss=1); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", job], text=True).split()
    assert not {"polars", "numpy", "plotly", "dash", "psutil", "typer"} & set(loaded)


def test_loading_a_run_that_is_not_there_says_what_to_do(runs_dir):
    with pytest.raises(memgrowth.MemgrowthError, match="memgrowth run"):
        memgrowth.load("baseline")


def test_a_phase_leaves_an_error_alone_when_nothing_records():
    with pytest.raises(KeyError) as raised, memgrowth.phase("eval"):
        raise KeyError
    assert vars(raised.value) == {}
