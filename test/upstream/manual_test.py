# RUN: %python %s
"""The manual's table is the product's. Run with --print for the rows that it should have."""

import re
import sys
from collections import defaultdict

from helpers import ROOT
from table import BACKENDS, CLASSES, TABLE

LETTERS = dict(zip(CLASSES, "ifncIFo", strict=True))


def cell(classes):
    return (
        "all"
        if len(classes) == len(CLASSES)
        else " ".join(LETTERS[c] for c in CLASSES if c in classes) or "-"
    )


def rows():
    groups = defaultdict(list)
    for name, row in TABLE.items():
        dialect, op = name.split(".", 1)
        groups[dialect, tuple(cell(row.classes[backend]) for backend in BACKENDS)].append(f"`{op}`")
    for (dialect, cells), ops in groups.items():
        yield f"| `{dialect}` | {', '.join(ops)} | {' | '.join(cells)} |"


if "--print" in sys.argv:
    print(*rows(), sep="\n")
else:
    page = (ROOT / "docs/upstream.md").read_text()
    written = [line for line in page.splitlines() if re.match(r"\| `\w+` \|", line)]
    assert written == list(rows()), set(written) ^ set(rows())
