"""From tracing windows to the lines that leak, and what holds their memory."""

from collections import defaultdict

import polars as pl

from memgrowth.analysis.findings import Finding
from memgrowth.analysis.sites.advice import advised, as_leak
from memgrowth.analysis.sites.bounds import revise
from memgrowth.analysis.sites.explanations import explain
from memgrowth.analysis.sites.model import Attribution, Frame, Site, TracingWindow
from memgrowth.analysis.sites.native import shape_cache_advice
from memgrowth.analysis.sites.suspects import Suspect, find_suspects
from memgrowth.analysis.sites.windows import Window, read_windows
from memgrowth.analysis.verdicts import Verdict
from memgrowth.store.recording import Recording

__all__ = ["Attribution", "Frame", "Site", "TracingWindow", "attribute"]

MOSTLY_SHARE = 0.5  # if the sites explain less, the reader is told where the rest is
LATE_SHARE = 0.2  # a process that ended before this last part of the run took its memory with it
SAME_RATE_TOLERANCE = 0.3
# Not malloc, which serves Python's large objects too.
NATIVE_PLACES = ("mappings", "shared memory", "pool", "device")


def attribute(
    recording: Recording, findings: tuple[Finding, ...]
) -> tuple[Attribution, tuple[Finding, ...]]:
    """The sites, and the findings as the holders revise them: a cache with a bound is no leak."""
    windows = read_windows(recording)
    spans = tuple(TracingWindow(each.start_step, each.end_step, each.pid) for each in windows)
    findings = tuple(_unless_kept(each, windows, recording) for each in findings)
    leaks = [each for each in findings if each.verdict is Verdict.LEAK]
    rates = [each.rate.bytes_per_step for each in leaks if each.rate]
    if not rates or max(rates) <= 0:
        return Attribution(windows=spans), findings
    current = _relevant(windows, leaks, max(rates), recording)
    suspects = _suspects(current, max(rates))
    share = min(sum(each.bytes_per_step for each in suspects) / max(rates), 1.0)
    findings = revise(findings, suspects, share, recording)
    if not any(each.verdict is Verdict.LEAK for each in findings):
        return Attribution(windows=spans), findings
    if share >= MOSTLY_SHARE:
        findings = tuple(advised(each, suspects) for each in findings)
    remark = _remark(current, leaks[0], share, recording) if share < MOSTLY_SHARE else None
    sites = _sites(suspects, recording)
    return Attribution(sites, share if current else None, remark, spans), findings


def _unless_kept(finding: Finding, windows: list[Window], recording: Recording) -> Finding:
    """From sizes alone, a leak beside a growing batch passes for the batch."""
    rate = finding.rate
    if finding.verdict is not Verdict.PEAK_ONLY or not rate or rate.low <= 0:
        return finding
    own = [each for each in windows if finding.scope.pid in (None, each.pid)]
    suspects = _suspects(
        _relevant(own, [finding], rate.bytes_per_step, recording), rate.bytes_per_step
    )
    kept = [each for each in suspects if each.is_accumulating]
    if sum(each.bytes_per_step for each in kept) < MOSTLY_SHARE * rate.bytes_per_step:
        return finding
    return as_leak(finding, kept[0])


def _relevant(
    windows: list[Window], leaks: list[Finding], bytes_per_step: float, recording: Recording
) -> list[Window]:
    """Windows from a warm-up, or from a worker that is gone, say nothing of the present leak."""
    if not windows:
        return []
    first_step = min(max(each.onset_step or 0, each.warm_up_end_step or 0) for each in leaks)
    start, end = recording.steps["time"][0], recording.steps["time"][-1]
    rows = pl.concat(
        each.select("host", "pid", "time") for each in (recording.steps, recording.samples)
    )
    late = rows.filter(pl.col("time") >= end - (end - start) * LATE_SHARE)
    lasting = {*late.select("host", "pid").unique().rows()}
    lasting |= {(each.scope.host, each.scope.pid) for each in leaks}
    windows = [each for each in windows if (each.host, each.pid) in lasting]
    if current := [each for each in windows if each.end_step > first_step]:
        return current
    # The leak may be older than its fitted start, if it grew just as fast back then.
    explained = sum(each.bytes_per_step for each in _suspects(windows, bytes_per_step))
    return windows if abs(explained / bytes_per_step - 1) <= SAME_RATE_TOLERANCE else []


def _suspects(windows: list[Window], leak_bytes_per_step: float) -> list[Suspect]:
    """From each process's latest window that found any. One of a single part is the last resort."""
    found: dict[tuple[str, int], list[Suspect]] = {}
    for window in sorted(windows, key=lambda w: (len(w.allocations) < 2, -w.end_step)):
        if not found.get((window.host, window.pid)):
            found[window.host, window.pid] = find_suspects(window, leak_bytes_per_step)
    return sorted((s for each in found.values() for s in each), key=lambda s: -s.bytes_per_step)


def _sites(suspects: list[Suspect], recording: Recording) -> tuple[Site, ...]:
    """A line that leaks in many processes is one site, which names the worst of them."""
    by_line: dict[tuple[str, int], list[Suspect]] = defaultdict(list)
    for suspect in suspects:
        by_line[suspect.line].append(suspect)
    sites = [_site(group, recording) for group in by_line.values()]
    return tuple(sorted(sites, key=lambda site: -site.bytes_per_step))


def _site(group: list[Suspect], recording: Recording) -> Site:
    worst = group[0]
    file, line = worst.line
    source = dict(worst.facts["context"]).get(line)
    objects = [each.objects_per_step for each in group if each.objects_per_step is not None]
    spread = f", in each of {len(group)} processes" if len(group) > 1 else ""
    return Site(
        file=file,
        line=line,
        source=source and source.strip(),
        bytes_per_step=sum(each.bytes_per_step for each in group),
        objects_per_step=sum(objects) if objects else None,
        holder=worst.holder.get("path"),
        explanation=explain(worst, recording) + spread,
        host=worst.window.host,
        pid=worst.window.pid,
        stack=tuple(Frame(f, n, text and text.strip()) for f, n, text in worst.facts["stack"]),
        context=tuple(Frame(file, number, text) for number, text in worst.facts["context"]),
    )


def _remark(windows: list[Window], leak: Finding, share: float, recording: Recording) -> str | None:
    if not windows:
        if recording.manifest.mode == "import" or leak.scope.kind == "tmpfs":
            return None
        return "No tracing window saw this growth. To name the line, record with --trace always."
    subject = "The rest" if share else "The growth"
    if leak.free_kept_bytes and share and leak.basis != "live bytes":
        return "The rest may be free memory that the leaked objects pin in the allocator."
    native = next((each.native for each in reversed(windows) if each.native), ())
    if native or leak.place in NATIVE_PLACES:
        advice = shape_cache_advice([facts for part in native for facts in part.event["sites"]])
        return f"{subject} is native memory, line unknown.{advice}"
    return f"{subject} came from no one line while it was traced. Try --trace always."
