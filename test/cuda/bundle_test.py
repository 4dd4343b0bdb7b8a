# UNSUPPORTED: sanitized
# RUN: env LD_LIBRARY_PATH=%cuda-double %python %s
"""The GPU bundle's whole path, on small workloads and the test double. Arguments go to its script."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import workloads
from gather_api import single_op
from helpers import ROOT

with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    small = [
        replace(w, data=[min(n, 6) for n in w.data], indices=[min(n, 6) for n in w.indices])
        for w in workloads.standard()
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
    flags = ["--cases=cases", "--workloads=small.json", "--scaled-bytes=3000"]
    subprocess.run([sys.executable, ROOT / "tools/bench/make_gpu_bundle.py", "bundle", *flags], check=True)

    Path("compute-sanitizer").write_text('#!/bin/sh\necho "a stand-in for the sanitizer"; shift; exec "$@"\n')
    os.chmod("compute-sanitizer", 0o755)
    alone = {"PATH": folder, "LD_LIBRARY_PATH": os.environ["LD_LIBRARY_PATH"]}
    command = [sys.executable, "bundle/run.py", "--repeats=2", "--torch-device=", *sys.argv[1:]]
    said = subprocess.check_output(command, env=alone, text=True)
    print(said)
    assert said.count("cases: 2 passed, 0 failed") == 2
    assert said.count("| right |") == 2 * len(small)

    np.save("bundle/cases/good/out0.npy", 7)
    assert subprocess.call([*command, "--cases-only"], env=alone) == 1
