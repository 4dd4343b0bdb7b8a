"""Times folding and inference, by gather-opt's own clock for its passes."""

import json
import subprocess
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from gather_api import BUILD
from race import time_calls

OPT = BUILD / "bin/gather-opt"


def pass_milliseconds(text: str, *passes: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        stored, result = Path(folder, "in.mlirbc"), Path(folder, "out.mlirbc")
        subprocess.run([OPT, "--emit-bytecode", "-o", stored], input=text, text=True, check=True)
        flags = ["--mlir-timing", "--mlir-output-format=json", "--mlir-disable-threading", "--emit-bytecode"]
        totals = []
        for _ in range(7):
            done = subprocess.run(
                [OPT, stored, *passes, *flags, "-o", result], capture_output=True, check=True
            )
            parts = [
                part
                for part in json.loads(done.stderr)
                if part.get("name") not in (None, "Parser", "Output", "Rest", "Total")
            ]
            totals.append(1e3 * sum(part["wall"]["duration"] for part in parts))
        if len(passes) == 1 and result.stat().st_size > stored.stat().st_size / 2:
            raise RuntimeError("the table was not folded away")
    return float(median(totals))


def fold_rows() -> tuple[float, float]:
    """Ours and NumPy's, for 8,192 rows of a 50257 x 768 table. Each allocates its result."""
    random = np.random.default_rng(0)
    table, indices = random.random((50257, 768), np.float32), random.integers(50257, size=8192)
    text = f"""func.func @main() -> tensor<8192x768xf32> {{
      %0 = arith.constant dense_resource<table> : tensor<50257x768xf32>
      %1 = arith.constant dense<"0x{indices.tobytes().hex()}"> : tensor<8192xi64>
      %2 = gather.take %0[%1] : (tensor<50257x768xf32>, tensor<8192xi64>) -> tensor<8192x768xf32>
      return %2 : tensor<8192x768xf32>
    }}
    {{-# dialect_resources: {{ builtin: {{ table: "0x40000000{table.tobytes().hex()}" }} }} #-}}"""
    # Like a folded constant, each result is kept, and so lies in fresh memory.
    kept = []
    return pass_milliseconds(text, "--canonicalize"), time_calls(
        lambda: kept.append(table.take(indices, 0)), 0.2
    )


def infer_chain(length: int) -> float:
    types = ["tensor<9x8xf32>"] + ["tensor<*xf32>"] * length
    ops = "".join(
        f"%{i + 1} = gather.take %{i}[%i] axis({-1 - i % 2}) : ({types[i]}, tensor<7xi64>) -> tensor<*xf32>\n"
        for i in range(length)
    )
    text = f"func.func @main(%0: {types[0]}, %i: tensor<7xi64>) -> tensor<*xf32> {{\n{ops}return %{length} : tensor<*xf32>\n}}"
    return pass_milliseconds(text, "--gather-infer-shapes", "--canonicalize")
