"""The answer to a Prometheus range query."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from memgrowth.errors import MemgrowthError
from memgrowth.exchange.importing import headers
from memgrowth.exchange.importing.readings import LABEL, LINE, Choices, Readings, listed
from memgrowth.exchange.importing.times import from_seconds
from memgrowth.units import format_size

MAX_JSON_BYTES = 2**28  # about ten million points; parsed, they take eight times as much
WHAT_TO_SAVE = "Save what /api/v1/query_range returns, or a CSV."
UNNAMED = "the query's result"  # sum() and arithmetic drop a metric's name


def read(path: Path, choices: Choices) -> Readings:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise MemgrowthError(
            f"The limit for JSON is {format_size(MAX_JSON_BYTES)}. Query with a longer step."
        )
    try:
        return _readings(_results(json.loads(path.read_bytes())), choices)
    except json.JSONDecodeError as error:
        raise MemgrowthError(
            f"It is not one JSON document (line {error.lineno}: {error.msg}). {WHAT_TO_SAVE}"
        ) from error
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise MemgrowthError(
            f"It is JSON, but not a Prometheus range query's answer. {WHAT_TO_SAVE}"
        ) from error


def _results(answer: dict[str, Any]) -> list[dict[str, Any]]:
    if answer.get("status") == "error":
        raise MemgrowthError(f"The query failed: {answer.get('error')!r}. Mend it and save again.")
    if answer["data"]["resultType"] != "matrix":
        raise MemgrowthError("It answers an instant query. Use /api/v1/query_range.")
    if not answer["data"]["result"]:
        raise MemgrowthError("The query matched no series. Check its labels and its time range.")
    return list(answer["data"]["result"])


def _readings(results: list[dict[str, Any]], choices: Choices) -> Readings:
    memory = _metric(sorted(set(map(_name, results))), choices)
    unit_bytes = memory.unit_bytes(choices)
    if not unit_bytes:
        raise headers.unknown_unit(memory.name)
    results = [result for result in results if _name(result) == memory.name]
    common = set.intersection(*(set(result["metric"].items()) for result in results))
    rows = pl.concat(_points(result, common, unit_bytes) for result in results)
    notes = headers.unit_notes(memory, choices)
    if memory.name == UNNAMED and not choices.series:
        notes.append(
            "The query names no metric, so it was taken for a process's memory. "
            "If it covers a container or a host, import it with --series."
        )
    return Readings(rows.filter(pl.col("rss_bytes") > 0).with_row_index(LINE), memory.series, notes)


def _name(result: dict[str, Any]) -> str:
    return str(result["metric"].get("__name__", UNNAMED))


def _metric(names: list[str], choices: Choices) -> headers.Memory:
    chosen = [headers.find_named(name, names) for name in choices.columns]
    chosen = chosen or headers.best_memory(names) or names
    if len(chosen) > 1:
        raise MemgrowthError(f"It holds the metrics {listed(chosen)}. Name one with --column.")
    memory = headers.describe_memory(chosen[0])
    headers.check_is_use(memory)
    return memory


def _points(result: dict[str, Any], common: set[tuple[str, str]], unit_bytes: int) -> pl.DataFrame:
    own = [value for key, value in sorted(result["metric"].items()) if (key, value) not in common]
    seconds = pl.Series([float(time) for time, _ in result["values"]], dtype=pl.Float64)
    sizes = pl.Series([float(size) for _, size in result["values"]], dtype=pl.Float64) * unit_bytes
    points = {
        "time": from_seconds(seconds),
        "rss_bytes": sizes.round().cast(pl.Int64, strict=False),
    }
    return pl.DataFrame(points).with_columns(pl.lit(" ".join(own)).alias(LABEL))
