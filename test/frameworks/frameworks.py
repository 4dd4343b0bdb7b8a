"""Each framework's gathers. A row gives a case, our IR for it, and the framework's own forward function."""

import re

import cases
import numpy as np


def tensorflow():
    import tensorflow as tf

    def gradient(forward, data, grad):
        data = tf.constant(data)
        with tf.GradientTape() as tape:
            tape.watch(data)
            result = forward(data)
        return tf.convert_to_tensor(tape.gradient(result, data, grad))

    def v2(random):
        c = cases.take(random, has_batches=True)
        text = c.program(f'"tf.GatherV2"(%0, %1, %2) {{batch_dims = {c.batch_dims}}}', np.array(c.axis))
        return (
            c,
            text,
            lambda x: tf.raw_ops.GatherV2(params=x, indices=c.indices, axis=c.axis, batch_dims=c.batch_dims),
        )

    def nd(random):
        c = cases.nd(random)
        return (
            c,
            c.program('"tf.GatherNd"(%0, %1)'),
            lambda x: tf.raw_ops.GatherNd(params=x, indices=c.indices),
        )

    return {"GatherV2": v2, "GatherNd": nd}, tf.constant, gradient


def tensorflow_lite():
    import tensorflow as tf

    def interpret(function, *arrays):
        concrete = tf.function(function, autograph=False).get_concrete_function(*arrays)
        model = tf.lite.TFLiteConverter.from_concrete_functions([concrete], concrete).convert()
        interpreter = tf.lite.Interpreter(model_content=model)
        interpreter.allocate_tensors()
        for details, array in zip(interpreter.get_input_details(), arrays, strict=True):
            interpreter.set_tensor(details["index"], array)
        interpreter.invoke()
        return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])

    def gather(random):
        c = cases.take(random, has_batches=True)
        text = c.program(f'"tfl.gather"(%0, %1) {{axis = {c.axis}, batch_dims = {c.batch_dims}}}')

        def function(x, i):
            return tf.raw_ops.GatherV2(params=x, indices=i, axis=c.axis, batch_dims=c.batch_dims)

        return c, text, lambda x: interpret(function, x, c.indices)

    return {"gather": gather}, np.asarray, None


def pytorch():
    import torch

    def gradient(forward, data, grad):
        return torch.autograd.functional.vjp(forward, torch.tensor(data), torch.tensor(grad))[1]

    def index_select(random):
        c = cases.take(random, index_ranks=(1, 1))
        return (
            c,
            c.program(f"gather.take %0[%1] axis({c.axis})"),
            lambda x: x.index_select(c.axis, torch.tensor(c.indices)),
        )

    def subscript(random):
        c = cases.take(random)
        key = (slice(None),) * (c.axis % c.data.ndim) + (torch.tensor(c.indices),)
        return c, c.program(f"gather.take %0[%1] axis({c.axis}) wrap_negative"), lambda x: x[key]

    def gather(random):
        c = cases.elements(random)
        return (
            c,
            c.program(f"gather.elements %0[%1] axis({c.axis})"),
            lambda x: x.gather(c.axis, torch.tensor(c.indices)),
        )

    def embedding_bag(random):
        c, mode = cases.bags(random), str(random.choice(["sum", "mean"]))
        return (
            c,
            c.program(f"gather.bag {mode} %0[%1]"),
            lambda x: torch.nn.functional.embedding_bag(torch.tensor(c.indices), x, mode=mode),
        )

    return {f.__name__: f for f in (index_select, subscript, gather, embedding_bag)}, torch.tensor, gradient


def onnx_runtime():
    import onnx
    import onnxruntime

    onnxruntime.set_default_logger_severity(4)

    def row(name, attribute, make):
        def draw(random):
            c = make(random)
            clause = f"{attribute} = {getattr(c, attribute)}"
            graph = f"g (float[] d, int64[] i) => (float[] r) {{ r = {name}<{clause}>(d, i) }}"
            model = onnx.parser.parse_model(
                '<ir_version: 9, opset_import: ["": 18]> ' + graph
            ).SerializeToString()
            text = c.program(f'"onnx.{name}"(%0, %1) {{{clause} : si64}}')
            return (
                c,
                text,
                lambda x: onnxruntime.InferenceSession(model).run(None, {"d": x, "i": c.indices})[0],
            )

        return name, draw

    rows = [
        row("Gather", "axis", cases.take),
        row("GatherElements", "axis", cases.elements),
        row("GatherND", "batch_dims", lambda random: cases.nd(random, has_batches=True)),
    ]
    return dict(rows), np.asarray, None


def jax():
    """Our side is the stablehlo.gather that JAX itself writes, with the ops around it."""
    import jax

    jax.config.update("jax_enable_x64", True)

    def stablehlo_gather(random):
        kind = random.integers(3)
        c = cases.nd(random, has_batches=True) if kind else cases.take(random, has_batches=True)
        b, r = c.batch_dims, c.data.ndim
        if not kind:
            c.indices = c.indices[..., None]
        addressed = tuple(range(b, b + c.indices.shape[-1])) if kind else (c.axis % r,)
        kept = [d for d in range(b, r) if d not in addressed]
        offsets = sorted(random.choice(len(kept) + c.indices.ndim - 1, len(kept), replace=False).tolist())
        numbers = jax.lax.GatherDimensionNumbers(
            tuple(offsets), addressed, addressed[:: random.choice([1, -1])], tuple(range(b)), tuple(range(b))
        )
        slice_sizes = [c.data.shape[d] if d in kept else 1 for d in range(r)]

        def gather(x, indices, mode="promise_in_bounds"):
            return jax.lax.gather(x, indices, numbers, slice_sizes, mode=mode)

        written = jax.jit(gather).lower(c.data, c.indices).as_text()
        attributes = re.search(r'"stablehlo.gather"\(.*?\) <(\{.*\})> :', written)[1]
        return (
            c,
            c.program(f'"stablehlo.gather"(%0, %1) {attributes}'),
            lambda x: gather(x, c.indices, "clip"),
        )

    def take_fill(random):
        c = cases.take(random)
        text = c.program(f"gather.take %0[%1] axis({c.axis}) wrap_negative out_of_range(zero)")
        return c, text, lambda x: jax.numpy.take(x, c.indices, c.axis, fill_value=0)

    return (
        {"lax.gather": stablehlo_gather, "take": take_fill},
        np.asarray,
        lambda f, x, g: jax.vjp(f, x)[1](g)[0],
    )


def openvino():
    import openvino as ov
    import openvino.opset8 as ops

    core = ov.Core()

    def gather(random):
        c = cases.take(random, has_batches=True)

        def forward(x):
            parameters = [ops.parameter(a.shape, a.dtype) for a in (x, c.indices)]
            model = ov.Model([ops.gather(*parameters, np.array(c.axis), c.batch_dims)], parameters)
            return core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})([x, c.indices])[0]

        return (
            c,
            c.program(f'"openvino.Gather"(%0, %1, %2) {{batch_dims = {c.batch_dims}}}', np.array(c.axis)),
            forward,
        )

    return {"Gather-8": gather}, np.asarray, None


def paddle():
    import paddle

    def gradient(forward, data, grad):
        data = paddle.to_tensor(data, stop_gradient=False)
        return paddle.grad(forward(data), data, paddle.to_tensor(grad))[0]

    def gather(random):
        c = cases.take(random, index_ranks=(0, 1))
        if c.indices.ndim and random.integers(3) == 0:
            c.indices = c.indices[:, None]
        text = c.program(f'"paddle.gather"(%0, %1) {{axis = {c.axis}}}')
        return c, text, lambda x: paddle.gather(x, paddle.to_tensor(c.indices), c.axis)

    def in_pir(random):
        c = cases.take(random, index_ranks=(1, 1))
        c.axis %= c.data.ndim
        text = c.program('"pd_op.gather"(%0, %1, %2)', np.array([c.axis], "i4"))
        return c, text, lambda x: paddle.gather(x, paddle.to_tensor(c.indices), c.axis)

    def nd(random):
        c = cases.nd(random)
        return (
            c,
            c.program('"pd_op.gather_nd"(%0, %1)'),
            lambda x: paddle.gather_nd(x, paddle.to_tensor(c.indices)),
        )

    return {"gather": gather, "pd_op.gather": in_pir, "pd_op.gather_nd": nd}, paddle.to_tensor, gradient


FRAMEWORKS = {
    f.__name__: f for f in (tensorflow, tensorflow_lite, pytorch, onnx_runtime, jax, openvino, paddle)
}
