"""Times other libraries on a GPU. The fastest spelling that gives the right result counts."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import contenders
import numpy as np
from gather_api import Array
from gpu_api import Action, Gpu
from workloads import Workload


class Times(NamedTuple):
    device: float
    wall: float


class Job(NamedTuple):
    gpu: Gpu
    w: Workload
    inputs: list[Array]
    expected: Array
    device: str  # of PyTorch and JAX

    @property
    def slack(self) -> float:
        """A peer may add halves in their own type, which rounds at each step."""
        adds_halves = self.w.dtype == "f16" and self.w.op in ("take_sum", "take_grad")
        return 0.05 * float(np.abs(self.expected.astype("f4")).max()) if adds_halves else 0


def fastest(all_times: Iterable[Times]) -> Times:
    devices, walls = zip(*all_times, strict=True)
    return Times(min(devices), min(walls))


def time_torch(job: Job, spell: Callable[[list[Any], Any], Iterable[Action]]) -> Times:
    import torch

    expected, *inputs = (torch.from_numpy(array).to(job.device) for array in (job.expected, *job.inputs))
    slack, found = job.slack, []
    for spelling in spell(inputs, expected + 1):
        result: Any = spelling()
        if (result.reshape(expected.shape).float() - expected.float()).abs().max() <= slack:
            found.append(Times(job.gpu.device_time(spelling), job.gpu.wall_time(spelling)))
    torch.cuda.empty_cache()
    if not found:
        raise ValueError("no spelling gives the right result")
    return fastest(found)


def pytorch(job: Job) -> Times:
    return time_torch(job, partial(contenders.torch_spellings, job.w))


def deterministic_pytorch(job: Job) -> Times:
    import torch

    torch.use_deterministic_algorithms(True)
    # Otherwise it fills new tensors with NaN, which is no part of its gradient.
    torch.utils.deterministic.fill_uninitialized_memory = False
    try:
        return pytorch(job)
    finally:
        torch.use_deterministic_algorithms(False)


def torch_compile(job: Job) -> Times:
    import torch

    w = job.w

    def main(data: Any, indices: Any) -> Any:
        if w.op == "take_grad":
            return data.new_zeros(w.data).index_add(0, indices, data)
        if w.op == "elements":
            return data.gather(w.axis, indices)
        if w.batch_dims:
            return data[torch.arange(len(data), device=data.device)[:, None], indices]
        rows = data[(slice(None),) * w.axis + (indices,)]
        return rows.sum(1) if w.op == "take_sum" else rows

    torch.compiler.reset()
    compiled = torch.compile(main, dynamic=False, fullgraph=True)
    return time_torch(job, lambda inputs, _: [partial(compiled, *inputs)])


def jax(job: Job) -> Times:
    """Our events cannot go on its stream, so its device time is what it adds to a row of flushes."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    function, device = jax.jit(contenders.jax_function(job.w)), jax.devices(job.device)[0]
    inputs = [jax.device_put(array, device) for array in job.inputs]
    last = {
        "flushed": jax.numpy.zeros(job.gpu.flushed_bytes // 4, "int32", device=device),
        "result": function(*inputs),
    }
    difference = last["result"].astype("float32") - jax.device_put(job.expected, device).astype("float32")
    if float(abs(difference).max()) > job.slack:
        raise ValueError("its result is wrong")
    add_one = jax.jit(lambda buffer: buffer + 1, donate_argnums=0)

    def flush() -> None:
        last["flushed"] = add_one(last["flushed"])

    def run() -> None:
        last["result"] = function(*inputs)

    def both() -> None:
        flush()
        run()

    flush()
    wall, with_flushes, flushes = (
        job.gpu.wall_time(action, partial(jax.block_until_ready, last)) for action in (run, both, flush)
    )
    if with_flushes <= flushes:
        raise ValueError("its time is lost in the noise")
    return Times(with_flushes - flushes, wall)


PEERS = {
    "PyTorch": pytorch,
    "torch.compile": torch_compile,
    "JAX": jax,
    "deterministic": deterministic_pytorch,
}
