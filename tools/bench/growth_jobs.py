"""What the growth benchmark runs: each pass and tool, along the axes on which it has work to do."""

from dataclasses import dataclass

import growth_inputs as inputs
from growth_inputs import AXES, Form, Lines

GATHERS = ("chain", "independent", "public_functions", "private_functions")
COMPUTED = (*GATHERS, "linalg_body")
FOLDED = ("concat_chain", "cast_chain", "constants")
EVERY = (*COMPUTED, *FOLDED)


@dataclass(frozen=True)
class Command:
    words: str
    axes: tuple[str, ...]
    form: Form = inputs.PLAIN
    # gather-opt's flags that make its input, for a pass that works on lowered code. They are not timed.
    lowered_by: str = ""


def opt(flag: str, axes: tuple[str, ...], form: Form = inputs.PLAIN, lowered_by: str = "") -> Command:
    return Command(f"gather-opt {flag}", axes, form, lowered_by)


TO_LLVM_DIALECT = (
    "--gather-to-loops --one-shot-bufferize=bufferize-function-boundaries --convert-vector-to-scf"
    " --expand-strided-metadata --lower-affine --convert-scf-to-cf --convert-to-llvm"
    " --reconcile-unrealized-casts"
)
COMMANDS = {
    # What reading and printing alone cost, since larger IR misses more caches.
    "no-pass": opt("", EVERY),
    "import": opt("--gather-import", GATHERS, inputs.FOREIGN),
    "infer-shapes": opt("--gather-infer-shapes", COMPUTED, inputs.UNRANKED),
    "strip-bounds": opt("--gather-strip-bounds", GATHERS, inputs.BOUNDED),
    "fold": opt("--gather-fold", (*GATHERS, *FOLDED, "concat_doubling"), inputs.NEGATIVE_AXIS),
    "canonicalize": opt("--canonicalize", (*GATHERS, *FOLDED, "concat_doubling"), inputs.NEGATIVE_AXIS),
    "fuse": opt("--gather-fuse", GATHERS, inputs.SUMMED),
    "differentiate": opt("--gather-differentiate", GATHERS),
    "to-linalg": opt("--gather-to-linalg", GATHERS),
    "to-loops": opt("--gather-to-loops", GATHERS),
    "to-gpu": opt("--gather-to-gpu", COMPUTED),
    "to-llvm": opt("--gather-to-llvm", COMPUTED, lowered_by="--gather-to-loops"),
    "attach-threads": opt(
        "--gather-attach-threads", ("chain", "public_functions"), lowered_by=TO_LLVM_DIALECT
    ),
    "cpu-pipeline": opt("--gather-cpu-pipeline", EVERY),
    "gpu-pipeline": opt("--gather-gpu-pipeline", EVERY),
    "compile-cpu": Command("gather-compile --target cpu", EVERY),
    "compile-cuda": Command("gather-compile --target cuda", EVERY),
    "compile-vulkan": Command("gather-compile --target vulkan", EVERY),
    "run-reference": Command("gather-run --backend reference", EVERY),
}


@dataclass(frozen=True)
class Job:
    command: Command
    axis: str

    def source(self, n: int) -> Lines:
        return AXES[self.axis](n, self.command.form)


JOBS = {f"{name}/{axis}": Job(command, axis) for name, command in COMMANDS.items() for axis in command.axes}
