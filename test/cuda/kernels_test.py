"""Each workload's kernels assemble without spills, and move memory in the widths that they should."""

# REQUIRES: ptxas
# UNSUPPORTED: sanitized
# RUN: %python %s
import re
from collections import Counter

import workloads
from gather_api import single_op
from gpu_images import assemble, images_of

# The kernel, and the least number of each access in it, as "load 16" for 16 bytes of global memory.
ROWS = ("copy", {"load 16": 4, "store 16": 4})
STREAMED_ROWS = ("copy", {"load 16": 4, "stream 16": 4})
BAGS = ("bag", {"load 16": 8, "store 16": 1, "shuffle": 8})
GRADIENT = ("bag", {"load 16": 2, "store 16": 1})
INTENDED = {
    "token_embedding": ("copy", {"load 8": 4, "load 16": 4, "store 16": 4}),
    "recsys_rows": STREAMED_ROWS,
    "narrow_rows": ("copy", {"load 4": 8, "store 4": 4}),
    "scalar_lookup": ("copy_elements", {"load 16": 1, "load 4": 4, "store 16": 1}),
    "byte_palette": ("copy_staged", {"load 16": 4, "shared 1": 16, "store 16": 1}),
    "last_axis": ("copy_staged", {"load 16": 2, "shared 4": 4, "store 16": 1}),
    "channel_shuffle": ROWS,
    "beam_reorder": STREAMED_ROWS,
    "batched_topk": ROWS,
    "elements": ("copy_staged", {"load 16": 2, "shared 4": 4, "store 16": 1}),
    "grad_tokens": GRADIENT,
    "grad_graph": GRADIENT,
    "bag_sum": BAGS,
    "llm_prefill": STREAMED_ROWS,
    "llm_decode": ("copy", {"load 16": 1, "store 16": 1}),
    "moe_dispatch": STREAMED_ROWS,
    "graph_features": STREAMED_ROWS,
    "odd_rows": ("copy", {"load 4": 4, "stream 4": 4}),
    "label_pick": ("copy", {"load 8": 1, "load 2": 1, "store 2": 1}),
    "dlrm_bags": BAGS,
    "dlrm_bags_half": BAGS,
    "llm_grad": GRADIENT,
}


def accesses(text):
    found = Counter(shuffle=text.count("shfl.sync"))
    for op, space, lanes, bits in re.findall(
        r"\b(ld|st)\.(global[.a-z]*?|shared)(?:\.v(\d))?\.[bsuf](\d+)\s", text
    ):
        kind = (
            "shared"
            if space == "shared"
            else "stream"
            if ".cs" in space
            else {"ld": "load", "st": "store"}[op]
        )
        found[f"{kind} {int(lanes or 1) * int(bits) // 8}"] += 1
    return found


def expect(source, kernel, least):
    """Gives the registers of the first kernel of that name."""
    images = images_of(source, "cuda")
    registers = [assemble(image, 90) for image in images]
    first = next(
        i for i, image in enumerate(images) if re.search(rf"\.entry gather_{kernel}_\d".encode(), image)
    )
    found = accesses(images[first].decode())
    assert found >= Counter(least), (source, found)
    return registers[first]


for w in workloads.standard() + workloads.for_gpus():
    registers = expect(workloads.source(w), *INTENDED[w.name])
    # A copy leaves room for nearly all of a multiprocessor's threads. Eight rows in flight take 32.
    assert registers <= 40 if w.op in ("take", "elements") else registers <= 96, (w.name, registers)
    assert w.op != "take_sum" or registers >= 48, (w.name, registers)

for element in ("i8", "bf16", "f8E4M3FN", "i32", "f64", "complex<f32>"):
    types = [f"tensor<?x?x{element}>", "tensor<?xi64>", "tensor<?xi32>"]
    expect(
        single_op("gather.bag sum %0[%1] offsets(%2)", types, types[0]), "bag", {"load 16": 4, "store 16": 1}
    )
