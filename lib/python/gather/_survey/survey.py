"""Surveys a model. The report is what `--json` prints."""

from typing import Any

from gather._survey.analysis import analyse
from gather._survey.inputs import Wishes, make_inputs
from gather._survey.measure import measure, time_our_empty_call
from gather._survey.model import Gather, Model, Problem
from gather._survey.timing import LoadMeter

Report = dict[str, Any]


def _microseconds(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds * 1e6, 2)


def _row(gather: Gather) -> Report:
    analysis = analyse(gather)
    measurement = measure(gather, analysis)
    return {
        "name": gather.name,
        "op": gather.op,
        "spelling": analysis.spelling,
        "type": analysis.type,
        "folds_to": analysis.folds_to,
        "shape": list(gather.sample.expected.shape) if gather.sample else None,
        "agreement": measurement.agreement,
        "reason": measurement.reason,
        "our_us": _microseconds(measurement.our_seconds),
        "framework_us": _microseconds(measurement.framework_seconds),
        "notes": [*gather.notes, *analysis.notes],
    }


def _times(rows: list[Report]) -> Report:
    timed = [row for row in rows if row["framework_us"] is not None]
    sums = {side: round(sum(row[side] for row in timed), 2) for side in ("our_us", "framework_us")}
    return {"gathers": len(timed), **sums}


def _totals(rows: list[Report]) -> Report:
    agreements = [row["agreement"] for row in rows]
    return {
        "gathers": len(rows),
        "fold": sum(row["folds_to"] is not None for row in rows),
        "stay": sum(row["folds_to"] is None and row["spelling"] is not None for row in rows),
        "left": sum(row["spelling"] is None for row in rows),
        "agree": agreements.count("exact") + agreements.count("rounding"),
        "differ": agreements.count("differs"),
        "not_run": agreements.count("not run"),
        "times_of_those_that_fold": _times([row for row in rows if row["folds_to"]]),
        "times_of_those_that_stay": _times([row for row in rows if not row["folds_to"]]),
    }


def survey(model: Model, wishes: Wishes) -> Report:
    """If the framework fails on the model, the report has that `failure`, and whatever needs no run."""
    made = make_inputs(model.inputs, wishes)
    inputs = {name: each.array for name, each in made.items()}
    failure = whole = None
    load = LoadMeter()
    try:
        model.run(inputs)
        whole = model.time_whole(inputs)
    except Problem as problem:
        failure = str(problem)
        for gather in model.gathers:
            gather.why_not_run = gather.why_not_run or "the model failed"
    rows = [_row(gather) for gather in model.gathers]
    empty_call = None
    if any(row["framework_us"] is not None for row in rows):
        times = {"our_us": time_our_empty_call(), "framework_us": model.time_empty_call()}
        empty_call = {side: _microseconds(seconds) for side, seconds in times.items()}
    return {
        "framework": model.framework,
        "inputs": [
            {"name": name, "dtype": array.dtype.name, "shape": list(array.shape), "origin": origin}
            for name, (array, origin) in made.items()
        ],
        "gathers": rows,
        "totals": _totals(rows),
        "empty_call": empty_call,
        "whole_model_us": _microseconds(whole),
        "other_load": load.cores(),
        "failure": failure,
    }
