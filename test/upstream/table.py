"""The table of upstream ops, as the product has it."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from helpers import PLAIN_ENVIRONMENT, ROOT

BACKENDS = ["reference", "cpu", "cuda", "vulkan"]
CLASSES = ["integer", "float", "narrow", "complex", "wide integer", "wide float", "other"]
ARITHMETIC = 0


@dataclass
class Row:
    name: str
    is_arithmetic: bool
    classes: dict  # by back end


def read():
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "print_table"
        sources = [Path(__file__).with_name("Inputs") / "print_table.c", ROOT / "dialect/upstream_table.c"]
        subprocess.run(["cc", f"-I{ROOT}", *sources, "-o", program], check=True, env=PLAIN_ENVIRONMENT)
        lines = subprocess.check_output([program], text=True, env=PLAIN_ENVIRONMENT).splitlines()
    for name, family, *masks in map(str.split, lines):
        sets = [{each for bit, each in enumerate(CLASSES) if int(mask) >> bit & 1} for mask in masks]
        yield Row(name, int(family) == ARITHMETIC, dict(zip(BACKENDS, sets, strict=True)))


TABLE = {row.name: row for row in read()}
