import re

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import Chart, serve
from tests.dashboard.made_runs import make_run


def test_a_leak_shows_its_verdict_its_charts_and_what_each_term_means(page, team):
    page.goto(f"{team}run?run=before")
    expect(page.locator(".verdict h2")).to_contain_text("leaks 512 KiB per step")
    expect(page.locator(".verdict")).to_contain_text("Next:")
    expect(page).to_have_title("before · memgrowth")
    chart = Chart(page)
    assert {"floor", "RSS", "step peak", "trend", "95% interval", "forecast"} <= {*chart.names()}
    assert {"phase: eval", "malloc in use", "device 0 allocated", "loss"} <= {*chart.names()}

    page.locator(".term", has_text="time to limit").focus()
    expect(page.get_by_role("tooltip")).to_contain_text("When the limit is reached")
    chart.plot.locator(".legend .traces", has_text="floor").hover()
    expect(page.get_by_role("tooltip")).to_contain_text("holds between steps")

    chart.drag(0.2, 0.6)
    expect(page).to_have_url(re.compile("from="))
    page.get_by_text("Up to the limit").click()
    chart.wait_until("trace('limit') && layout.xaxis.range[1] > 7000")
    assert chart.trace("forecast")["y"][-1] == pytest.approx(4096, rel=0.05)
    page.get_by_text("Time", exact=True).click()
    chart.wait_until("layout.xaxis.title.text === 'minutes'")
    assert chart.trace("floor")["x"][-1] == pytest.approx(200 / 60, rel=0.01)


def test_zooming_links_the_charts_and_brings_back_every_step(page, memgrowth_cli, runs_dir):
    make_run(runs_dir, "long", steps=60_000, spike_at=30_123)
    page.goto(serve(memgrowth_cli, "--run", "long"))
    chart = Chart(page)
    peaks = chart.trace("step peak")
    assert len(peaks["x"]) < 3000
    assert peaks["x"][peaks["y"].index(max(peaks["y"]))] == 30_123

    chart.drag(0.49, 0.52)
    chart.wait_until("trace('RSS').x[0] > 20000")
    start, end = chart.x_range()
    assert {*range(int(start) + 1, int(end))} <= {*chart.trace("RSS")["x"]}
    assert chart.x_range("xaxis2") == [start, end]

    page.reload()
    assert Chart(page).x_range() == pytest.approx([start, end])
    page.get_by_role("button", name="Download").click()
    with page.expect_download() as download:
        page.get_by_text("Steps as CSV").click()
    assert pl.read_csv(download.value.path())["step"].to_list() == [*range(1, 60_001)]

    page.get_by_role("button", name="Reset zoom").click()
    chart.wait_until("trace('RSS').x[0] === 1 && layout.xaxis.range[1] >= 60000")
    page.get_by_label("Charts").press("+")
    expect(page).to_have_url(re.compile("from=1[45]"))
    chart.wait_until("trace('RSS').x[0] > 10000")
    chart.plot.locator(".nsewdrag").first.dblclick(force=True, delay=20)
    chart.wait_until("trace('RSS').x[0] === 1")


@pytest.mark.heavy
def test_a_wrong_address_says_what_is_wrong(page, team):
    page.goto(f"{team}run?run=torn")
    expect(page.locator(".notice")).to_contain_text("damaged")
    page.goto(f"{team}run?run=../runs/before")
    expect(page.locator(".notice")).to_contain_text("There is no run")
    page.goto(f"{team}run?run=before&from=nan&to=x&axis=sideways&value=nothing")
    assert Chart(page).trace("RSS")["x"][-1] == 400
