# UNSUPPORTED: sanitized
# RUN: env LD_LIBRARY_PATH=%cuda-double %python %s
"""The GPU bundle's whole path, on small workloads and the test double. Arguments go to its script."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict, replace
from math import prod
from pathlib import Path

import numpy as np
import workloads
from gather_api import single_op
from helpers import ROOT
from make_gpu_bundle import scaled

with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    small = [
        replace(w, data=[min(n, 6) for n in w.data], indices=[min(n, 6) for n in w.indices])
        for w in workloads.standard() + workloads.for_gpus()
        if w.name in ("batched_topk", "grad_graph", "dlrm_bags_half", "label_pick")
    ]
    Path("small.json").write_text(json.dumps(list(map(asdict, small))))
    for name, index in [("good", 1), ("bad", 3)]:
        os.makedirs(f"cases/{name}")
        Path(f"cases/{name}/case.mlir").write_text(
            single_op("gather.take %0[%1]", ["tensor<3xi64>", "tensor<i64>"], "tensor<i64>")
        )
        np.save(f"cases/{name}/in0.npy", [5, 6, 7])
        np.save(f"cases/{name}/in1.npy", index)
    np.save("cases/good/out0.npy", 6)
    Path("cases/bad/error").write_text("indices = 3")
    subprocess.run(
        [sys.executable, ROOT / "test/differential/write_cases.py", "random", "--count=12"], check=True
    )
    flags = ["--cases", "cases", "random", "--workloads=small.json", "--scaled-bytes=0"]
    subprocess.run([sys.executable, ROOT / "tools/bench/make_gpu_bundle.py", "bundle", *flags], check=True)

    Path("compute-sanitizer").write_text('#!/bin/sh\necho "a stand-in for the sanitizer"; shift; exec "$@"\n')
    os.chmod("compute-sanitizer", 0o755)
    alone = {"PATH": folder, "LD_LIBRARY_PATH": os.environ["LD_LIBRARY_PATH"]}
    command = [
        sys.executable,
        "bundle/run.py",
        "--repeats=2",
        "--flushed-bytes=4096",
        "--peers",
        *sys.argv[1:],
    ]
    said = subprocess.check_output(command, env=alone, text=True)
    print(said)
    assert "CUDA: 28 passed, 0 failed" in said and "sanitizer\n28 passed, 0 failed" in said
    assert "Vulkan: 28 passed, 0 failed" in said or "Vulkan: skipped: Vulkan is unavailable" in said
    assert said.count(" is right") == len(small) and "left out" not in said
    assert f"The default was not the fastest choice on 0 of {len(small)} workloads" in said

    # With wrong expectations, it must fail.
    np.save("bundle/cases/cases/good/out0.npy", 7)
    contents = json.loads(Path("bundle/contents.json").read_text())
    assert all(len(entries) > 1 for _, entries in contents["workloads"])
    script = Path("bundle/run.py")
    script.write_text(script.read_text().replace("sum(1, ", "prod(1, "))
    done = subprocess.run(
        [*command, "--no-sanitizer"], env=alone, text=True, capture_output=True, check=False
    )
    assert done.returncode == 1 and "dlrm_bags_half WRONG: the default; rows=2" in done.stdout, done
    assert "cases/good (on views)" in done.stdout and "FAILED: CUDA" in done.stdout

for w in workloads.standard():
    large = scaled(w, 512 << 20)
    assert prod(large.gathered) * np.dtype(workloads.DTYPES[w.dtype]).itemsize >= 512 << 20
