import functools
import json
import subprocess
import sys

import pytest

from tests.support.command import JOBS
from tests.support.pythons import VERSIONS, python

HOLDERS = {
    "class": "__main__.Record.registry",
    "slots": "__main__.slotted.rows",
    "subclass": "__main__.odd",
    "nested": "__main__.metrics['loss']",
    "frame": "__main__.main().local",
    "closure": "__main__.count.<closure>.seen",
    "default": "__main__.remember.<default>.memo",
    "keyword default": "__main__.remember.<default>.notes",
    "array": "__main__.numbers",
    "BytesIO": "__main__.archive",
    "StringIO": "__main__.transcript",
    "unmentioned": "__main__.captured",
    "siblings": "__main__.curves[*]",
    "linked": "__main__.head.previous*",
    "unseen end": "__main__.events",
    "namesake": "__main__.catalog",
    "chain": "__main__.chain",
    "text": "__main__.text",
    "lru_cache": "__main__.load",
    "tee": "__main__.behind",
    "context variable": "__main__.spans.get()",
}


def run(executable, job):
    command = [executable, JOBS / "tracing" / job]
    result = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, result.stderr
    return result.stdout and json.loads(result.stdout)


@functools.cache
def searched(version):
    return run(python(version), "holders.py")


@pytest.fixture(params=VERSIONS)
def found(request):
    return searched(request.param)


def test_each_kind_of_holder_is_named(found):
    holders = {kind: site.get("holder", {}).get("path") for kind, site in found["sites"].items()}
    assert {kind: holders[kind] for kind in HOLDERS} == HOLDERS
    assert holders["thread"].endswith("run().backlog")


def test_a_container_tells_its_growth_and_its_bound(found):
    holder = found["sites"]["lru_cache"]["holder"]
    assert (holder["more_items"], holder["items"], holder["bound"]) == (10, 20, 500)


def test_containers_that_share_a_path_add_up_their_bounds(found):
    holder = found["sites"]["rings"]["holder"]
    assert (holder["more_items"], holder["items"], holder["bound"]) == (30, 60, 1500)


def test_a_tee_counts_the_items_that_it_has_yet_to_read(found):
    holder = found["sites"]["tee"]["holder"]
    assert (holder["type"], holder["more_items"], holder["items"]) == ("tee", 90, 180)


@pytest.mark.parametrize("kind", ["queue", "in flight"])
def test_a_backlog_grows_by_what_arrives_less_what_leaves(found, kind):
    assert found["sites"][kind]["bytes"] == pytest.approx(10 * 10_000, rel=0.01)


def test_a_dict_whose_values_are_updated_is_no_backlog(found):
    assert found["sites"]["beside updates"]["bytes"] == pytest.approx(10 * 20_000, rel=0.1)


def test_an_unbounded_holder_comes_before_a_bounded_one(found):
    assert found["sites"]["both"]["holder"]["path"] == "__main__.everything"


def test_a_full_container_only_turns_over(found):
    assert found["sites"]["full deque"]["turnover"]
    assert found["sites"]["overwritten"]["turnover"]


def test_none_of_the_jobs_code_runs(found):
    assert found["sites"]["proxy"]["holder"]
    assert found["ran"] == []


def test_a_frames_variables_are_not_kept_alive(found):
    assert not found["kept_alive"]


@pytest.mark.parametrize("version", ["3.9", "3.11", "3.13"])
def test_a_thread_can_build_tuples_during_a_search(version):
    run(python(version), "search_beside_tuples.py")


def test_a_large_batch_is_not_blamed_and_the_heap_that_traced_it_is_given_back():
    for window in run(sys.executable, "large_batches.py"):
        assert window["traces_bytes"] > 5e6
        assert window["left_bytes"] < window["traces_bytes"]  # twice that without the trim
        assert window["blamed"] == []


def test_the_jobs_own_fragmentation_is_not_trimmed():
    assert run(sys.executable, "fragments_in_window.py") < 5e6  # of 20 MB in holes


@pytest.mark.heavy
def test_a_search_of_ten_million_objects_stops_and_says_so():
    found = run(sys.executable, "ten_million_objects.py")
    assert "__main__.history" in found["paths"]
    assert not found["complete"]
    assert found["more_bytes"] < 50e6
