"""A test is a file with RUN lines. What a REQUIRES line names is found here, or lit says it skipped it."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import lit.formats

source, build = Path(config.source), Path(config.build)
config.name = "gather"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".mlir", ".test", "_test.c", "_test.py"]
# `make test-python` runs what needs the frameworks.
config.excludes = ["Inputs", "frameworks"]
config.test_source_root = str(source / "test")
config.test_exec_root = str(build / "test")

environment = config.environment
environment["PATH"] = os.pathsep.join([str(build / "bin"), config.llvm_tools, environment["PATH"]])
environment["PYTHONPATH"] = os.pathsep.join(
    map(str, [source / "test/support", source / "tools/bench", build / "python"])
)
environment["GATHER_CACHE_DIR"] = ""
environment["PYTHONDONTWRITEBYTECODE"] = "1"
environment["GATHER_BUILD"] = str(build)
environment["MLIR_DIR"] = config.mlir_dir
environment["XDG_RUNTIME_DIR"] = str(build / "test")
environment.update({name: value for name, value in os.environ.items() if name.startswith(("VK_", "CMAKE_"))})

flags, preload = "", ""
if config.sanitize:
    config.available_features.add("sanitized")
    flags = f"-fsanitize={config.sanitize} -fno-sanitize-recover=all"
    # MLIR's own code is not instrumented, so it would not undo the poisoning in its headers.
    environment["ASAN_OPTIONS"] = "allow_user_poisoning=0:allocator_may_return_null=1:exitcode=99"
    environment["UBSAN_OPTIONS"] = "exitcode=99"
    libraries = [
        subprocess.check_output([config.cc, f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    # For programs that are not ours, and so may leak, but load our libraries.
    preload = f"env LD_PRELOAD={':'.join(libraries)} LSAN_OPTIONS=detect_leaks=0"

includes = f"-I{source} -I{source}/lib/include -I{config.dlpack}"
config.substitutions += [
    ("%python", f"{preload} {sys.executable}"),
    ("%mlir-opt", f"{preload} mlir-opt"),
    ("%mlir-runner", f"{preload} mlir-runner"),
    ("%cc", f"{config.cc} -std=c11 -D_GNU_SOURCE -O1 -Wall -Werror {flags} {includes}"),
    ("%includes", includes),
    ("%dlpack", config.dlpack),
    ("%libgather", f"-L{build}/lib -lgather -Wl,-rpath,{build}/lib"),
    ("%runtime", f"{build}/lib/libgather_runtime.a -lpthread -ldl -lm"),
    ("%llvm-libraries", config.llvm_libraries),
    ("%cuda-double", str(build / "test/cuda_double")),
    # `make test-upstream` sets this to 1. A prime does not fall in step with the lists of types.
    ("%every", lit_config.params.get("every", "7")),
    ("%build", str(build)),
    ("%root", str(source)),
]

for program in ("valgrind", "ptxas", "spirv-val", "qemu-x86_64", "qemu-aarch64", "aarch64-linux-gnu-gcc"):
    if shutil.which(program):
        config.available_features.add(program)
config.available_features.add(platform.machine())
if (build / "python/gather").exists():
    config.available_features.add("python-package")
if shutil.which("dpkg-shlibdeps") and config.mlir_dir.startswith("/usr/lib/"):
    config.available_features.add("debian-mlir")
if ptxas := shutil.which("ptxas"):
    config.substitutions.append(("%cuda-include", str(Path(ptxas).resolve().parents[1] / "include")))

UNAVAILABLE = 4
for backend in ("vulkan", "cuda"):
    probe = [build / "bin/gather-run", source / "docs/examples/lookup.mlir", "--backend", backend]
    if subprocess.run(probe, env=environment, capture_output=True, check=False).returncode != UNAVAILABLE:
        config.available_features.add(backend)
