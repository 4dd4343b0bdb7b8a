"""Writes a survey's report for people."""

from collections.abc import Iterator

from gather._survey.survey import Report

AGREES = {"exact": "yes", "rounding": "to rounding", "differs": "NO", "not run": "not run"}
LONGEST_NAME = 48
LOAD_THAT_DISTURBS = 0.4


def printable(text: str) -> str:
    """A model's names must not break a line, or steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _time(microseconds: float | None) -> str:
    if microseconds is None:
        return "-"
    return f"{microseconds:.1f} us" if microseconds < 1000 else f"{microseconds / 1000:.1f} ms"


def _cells(number: int, row: Report) -> list[str]:
    name = printable(row["name"])
    return [
        str(number),
        name if len(name) <= LONGEST_NAME else "..." + name[3 - LONGEST_NAME :],
        printable(row["op"]),
        row["spelling"] or "left",
        (row["type"] or "-").removeprefix("tensor<").removesuffix(">"),
        f"to {row['folds_to']}" if row["folds_to"] else "no",
        AGREES[row["agreement"]],
        _time(row["our_us"]),
        _time(row["framework_us"]),
    ]


def _table(rows: list[Report]) -> Iterator[str]:
    headings = ["#", "name", "op", "our spelling", "result", "folds", "agrees", "ours", "theirs"]
    lines = [headings, *(_cells(number, row) for number, row in enumerate(rows))]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    remarks = [[], *([row["reason"], *row["notes"]] for row in rows)]
    for cells, notes in zip(lines, remarks, strict=True):
        yield "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(cells, "><<<<<<>>", widths, strict=True)
        )
        yield from (f"{'':{widths[0]}}    {printable(note)}" for note in notes if note)


def _both(times: Report) -> str:
    return f"ours {_time(times['our_us'])}, theirs {_time(times['framework_us'])}"


def _summary(report: Report) -> Iterator[str]:
    totals = report["totals"]
    if empty := report["empty_call"]:
        yield f"Each time is one call from Python, and includes what an empty call costs: {_both(empty)}."
        if report["other_load"] >= LOAD_THAT_DISTURBS:
            yield f"The times may be far off: other programs kept {report['other_load']} cores busy."
    if report["whole_model_us"] is not None:
        yield f"The whole model takes {_time(report['whole_model_us'])} in {report['framework']}."
    for fate in ("fold", "stay"):
        times = totals[f"times_of_those_that_{fate}"]
        if times["gathers"]:
            yield f"The {times['gathers']} timed that {fate}: {_both(times)}."
    yield (
        "Gathers: {gathers}. Fold: {fold}, stay: {stay}, left to the framework: {left}."
        " Agree: {agree}, differ: {differ}, not run: {not_run}."
    ).format(**totals)


def as_text(report: Report) -> str:
    inputs = [
        printable(f"input {each['name']}: {each['dtype']}{each['shape']}, {each['origin']}")
        for each in report["inputs"]
    ]
    table = [*_table(report["gathers"]), ""] if report["gathers"] else []
    return "\n".join([f"framework: {report['framework']}", *inputs, "", *table, *_summary(report)]) + "\n"
