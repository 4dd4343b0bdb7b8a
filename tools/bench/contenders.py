"""Each library's spellings of a workload. The fastest one that gives the right result counts.

A peer may skip index checks, and writes into `out` if it can. Each is imported only by its own process.
"""

import ctypes as c
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import bare
import gather_api
import numpy as np
import workloads
from gather_api import Array
from workloads import SCALE, Workload

# Each gives the result, or anything at all if it wrote into `out`.
Spellings = Iterator[Callable[[], Any]]


def gather(
    w: Workload,
    inputs: list[Array],
    out: Array,
    threads: int,
    is_dynamic: bool = False,
    cpu: str = "",
    tunes: bool = False,
) -> Spellings:
    module = gather_api.Module(workloads.source(w, is_dynamic))
    if tunes:
        tuning = module.tune(workloads.arguments(w, inputs, out), threads, seconds=10)
        print(f"{w.name}, tuned: {tuning.splitlines()[1].strip()}", file=sys.stderr)
    function = module.function(cpu=cpu)
    request = function.request(workloads.arguments(w, inputs, out), [out], threads)
    call = partial(gather_api.library.gather_entry_call, function.entry, c.byref(request), None)
    vars(call)["keeps_alive"] = function
    yield call


def numpy(w: Workload, inputs: list[Array], out: Array, _threads: int) -> Spellings:
    data, indices = inputs[:2]
    if w.op == "take" and not w.batch_dims and not w.then:
        yield partial(data.take, indices, w.axis, out, "clip")
    else:
        yield partial(workloads.expected, w, *inputs)


def torch_spellings(w: Workload, inputs: list[Any], out: Any) -> Spellings:
    import torch

    data, indices, *added = inputs
    flat, wide = indices.reshape(-1), indices.long()
    if w.op == "take_grad":
        yield lambda: out.zero_().index_add_(0, flat, data)
        yield lambda: torch.ops.aten.embedding_dense_backward(data, indices, w.data[0], -1, False)
    elif w.op == "take_sum":
        yield partial(torch.nn.functional.embedding_bag, indices, data, mode="sum")
    elif w.op == "elements":
        yield partial(torch.gather, data, w.axis, wide, out=out)
    elif w.batch_dims:
        yield partial(torch.gather, data, 1, wide[..., None].expand(out.shape), out=out)
        starts = torch.arange(len(data), device=data.device)[:, None] * w.data[1]
        yield lambda: torch.index_select(
            data.flatten(0, 1), 0, (indices + starts).view(-1), out=out.flatten(0, 1)
        )
    elif w.then:
        rows = torch.empty_like(out, dtype=data.dtype)
        after = {
            "cast": out.copy_,
            "scale": lambda x: torch.mul(x, SCALE, out=out),
            "add": lambda x: torch.add(x, *added, out=out),
        }[w.then]
        yield lambda: after(torch.index_select(data, 0, flat, out=rows.flatten(0, 1)).view(out.shape))
    else:
        target = out.view(*w.data[: w.axis], -1, *w.data[w.axis + 1 :])
        yield partial(torch.index_select, data, w.axis, flat, out=target)
        spread = wide.view([-1 if d == w.axis else 1 for d in range(data.dim())]).expand(target.shape)
        yield partial(torch.gather, data, w.axis, spread, out=target)


def pytorch(w: Workload, inputs: list[Array], out: Array, threads: int) -> Spellings:
    import torch

    torch.set_num_threads(threads)
    return torch_spellings(w, [torch.from_numpy(array) for array in inputs], torch.from_numpy(out))


def copy(w: Workload, _inputs: list[Array], out: Array, threads: int) -> Spellings:
    """No contender: a plain threaded copy."""
    import torch

    torch.set_num_threads(threads)
    source, target = (torch.from_numpy(workloads.aligned(w.moved, out.dtype)).fill_(1) for _ in range(2))
    yield lambda: target.copy_(source) is None


def onnx_runtime(w: Workload, inputs: list[Array], out: Array, threads: int) -> Spellings:
    import onnx
    import onnxruntime

    feed = dict(zip("dia", inputs, strict=False))
    if w.batch_dims or w.op == "take_grad":
        feed["i"] = inputs[1][..., None].astype(np.int64)
    shape = f"int64[{len(w.data)}] {{{str(w.data)[1:-1]}}}"
    body = {
        "take_grad": f's = Constant<value = {shape}>() z = ConstantOfShape(s) r = ScatterND<reduction = "add">(z, i, d)',
        "take_sum": "t = Gather(d, i) one = Constant<value = int64[1] {1}>() r = ReduceSum<keepdims = 0>(t, one)",
        "elements": f"r = GatherElements<axis = {w.axis}>(d, i)",
        "take": "r = GatherND<batch_dims = 1>(d, i)"
        if w.batch_dims
        else f"r = Gather<axis = {w.axis}>(d, i)",
        "takecast": "t = Gather(d, i) r = Cast<to = 1>(t)",
        "takescale": f"t = Gather(d, i) s = Constant<value = float {{{SCALE}}}>() r = DequantizeLinear(t, s)",
        "takeadd": "t = Gather(d, i) r = Add(t, a)",
    }[w.op + w.then * (w.op == "take")]

    def declare(name: str, array: Array) -> str:
        return f"{array.dtype.name.replace('float32', 'float')}{list(array.shape)} {name}"

    declared = ", ".join(declare(*pair) for pair in feed.items())
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["": 18]> g ({declared}) => ({declare("r", out)}) {{ {body} }}'
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    binding = session.io_binding()
    for name, array in feed.items():
        binding.bind_cpu_input(name, array)
    binding.bind_output("r", "cpu", 0, out.dtype, out.shape, out.ctypes.data)
    yield partial(session.run_with_iobinding, binding)


def jax_function(w: Workload) -> Callable[..., Any]:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def rows(data: Any, indices: Any, axis: int = 0) -> Any:
        return data.at[(slice(None),) * axis + (indices,)].get(
            mode="promise_in_bounds", wrap_negative_indices=False
        )

    def main(data: Any, indices: Any, *added: Any) -> Any:
        if w.op == "take_grad":
            return jnp.zeros(w.data, data.dtype).at[indices].add(data, mode="promise_in_bounds")
        if w.op == "elements":
            return jnp.take_along_axis(data, indices, w.axis, mode="promise_in_bounds")
        return workloads.finish(
            w, jax.vmap(rows)(data, indices) if w.batch_dims else rows(data, indices, w.axis), *added
        )

    return main


def jax(w: Workload, inputs: list[Array], out: Array, _threads: int) -> Spellings:
    import jax

    function = jax_function(w)
    resident = [jax.device_put(array) for array in inputs]
    plain = jax.jit(function).lower(*resident).compile()
    yield lambda: plain(*resident).block_until_ready()

    # Donating the last result is JAX's way to preallocate.
    last = [jax.numpy.zeros(out.shape, out.dtype)]
    donating = (
        jax.jit(lambda _, *given: function(*given), donate_argnums=0, keep_unused=True)
        .lower(*last, *resident)
        .compile()
    )

    def reuse() -> Any:
        last[0] = donating(last[0], *resident).block_until_ready()
        return last[0]

    yield reuse


def iree(w: Workload, inputs: list[Array], _out: Array, threads: int) -> Spellings:
    """From the StableHLO that JAX writes."""
    import jax
    from iree import compiler, runtime

    text = jax.jit(jax_function(w)).lower(*inputs).as_text()
    flags = ["--iree-llvmcpu-target-cpu=host", "--iree-opt-level=O3"]
    code = compiler.compile_str(text, target_backends=["llvm-cpu"], extra_args=flags)
    runtime.flags.parse_flags(f"--task_topology_group_count={threads}", "--device_allocator=caching")
    config = runtime.Config("local-task")
    main = runtime.load_vm_module(runtime.VmModule.copy_buffer(config.vm_instance, code), config).main
    yield partial(main, *(runtime.asdevicearray(config.device, array) for array in inputs))


def tensorflow(w: Workload, inputs: list[Array], _out: Array, threads: int) -> Spellings:
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(threads)
    data, indices, *added = map(tf.constant, inputs)
    take = partial(
        tf.raw_ops.GatherV2,
        params=data,
        indices=indices,
        axis=tf.constant(w.axis),
        batch_dims=1 if w.op == "elements" else w.batch_dims,
    )
    if w.op == "take_grad":
        yield partial(tf.math.unsorted_segment_sum, data, indices, w.data[0])
    elif w.op == "take_sum":
        bags = tf.repeat(tf.range(w.indices[0]), w.indices[1])
        yield partial(tf.sparse.segment_sum, data, tf.reshape(indices, [-1]), bags)
    else:
        whole: dict[str, Callable[[], Any]] = {
            "": take,
            "cast": lambda: tf.cast(take(), tf.float32),
            "scale": lambda: tf.cast(take(), tf.float32) * SCALE,
            "add": lambda: take() + added[0],
        }
        yield whole[w.then]


def openvino(w: Workload, inputs: list[Array], out: Array, threads: int) -> Spellings:
    import openvino as ov
    import openvino.opset15 as ops

    parameters = [ops.parameter(array.shape, array.dtype) for array in inputs]
    data, indices, *added = parameters
    if w.op == "take_grad":
        zeros = ops.broadcast(np.float32(0), np.array(w.data))
        result = ops.scatter_nd_update(zeros, ops.unsqueeze(indices, np.array(1)), data, "sum")
    elif w.op == "take_sum":
        result = ops.embedding_bag_packed(data, indices)
    elif w.op == "elements":
        result = ops.gather_elements(data, indices, w.axis)
    else:
        result = ops.gather(data, indices, np.array(w.axis), w.batch_dims)
    if w.then in ("cast", "scale"):
        result = ops.convert(result, np.float32)
    if w.then in ("scale", "add"):
        result = ops.add(result, *added) if added else ops.multiply(result, np.float32(SCALE))
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_HYPER_THREADING": True,
    }
    request = ov.Core().compile_model(ov.Model([result], parameters), "CPU", settings).create_infer_request()
    for i, array in enumerate(inputs):
        request.set_input_tensor(i, ov.Tensor(array, shared_memory=True))
    request.set_output_tensor(ov.Tensor(out, shared_memory=True))
    yield partial(request.infer, share_outputs=True)


Contender = Callable[[Workload, list[Array], Array, int], Spellings]
PEERS: dict[str, Contender] = {
    "NumPy": numpy,
    "PyTorch": pytorch,
    "ONNX Runtime": onnx_runtime,
    "JAX": jax,
    "TensorFlow": tensorflow,
    "OpenVINO": openvino,
    "IREE": iree,
}
ALL: dict[str, Contender] = {
    "gather": gather,
    "baseline": gather,
    "tuned": partial(gather, tunes=True),
    "dynamic": partial(gather, is_dynamic=True),
    "AVX2": partial(gather, cpu="haswell"),
    "copy": copy,
    "bare": bare.spellings,
    **PEERS,
}
