# RUN: %python %s
"""Small programs in the producers' dialects run as NumPy says, or are refused by their cause."""

import unittest

import numpy as np
from gather_api import GatherError, Module
from helpers import tool

X = np.arange(24, dtype="f4").reshape(6, 4)
CUBE = np.arange(72, dtype="f4").reshape(3, 6, 4)
I, J = np.array([1, -1, 2]), np.array([3, 0, 3])  # noqa: E741
DTYPES = {"float32": "f32", "int64": "si64", "bool": "i1", "uint8": "ui8"}


class Torch:
    """Writes a function in torch-mlir's dialect. An operand is an earlier value, an input or a constant."""

    def __init__(self):
        self.arguments, self.inputs, self.lines = [], [], []

    def define(self, name, operands, result, attributes=""):
        names, types = (", ".join(each[part] for each in operands) for part in (0, 1))
        self.lines.append(
            f'%{len(self.lines)} = "torch.{name}"({names}) {attributes} : ({types}) -> {result}'
        )
        return f"%{len(self.lines) - 1}", result

    def value(self, given):
        if isinstance(given, tuple):
            return given
        if isinstance(given, np.ndarray):
            self.inputs.append(given)
            self.arguments.append((f"%in{len(self.inputs)}", vtensor(given)))
            return self.arguments[-1]
        if isinstance(given, list):
            return self.define("prim.ListConstruct", list(map(self.value, given)), "!torch.list<any>")
        kind = "none" if given is None else type(given).__name__
        return self.define(
            f"constant.{kind}", [], f"!torch.{kind}", f"{{value = {str(given).lower()}}}" * (kind != "none")
        )

    def aten(self, name, like, *operands):
        return self.define(f"aten.{name}", list(map(self.value, operands)), vtensor(like))

    def text(self, result):
        arguments = ", ".join(f"{name}: {each}" for name, each in self.arguments)
        return "\n".join(
            [
                f"func.func @main({arguments}) -> {result[1]} {{",
                *self.lines,
                f"return {result[0]} : {result[1]}",
                "}",
            ]
        )


def vtensor(array):
    return f"!torch.vtensor<{list(array.shape)},{DTYPES[array.dtype.name]}>".replace(" ", "")


def added(start, where, values):
    result = start.copy()
    np.add.at(result, where, values)
    return result


def torch_text(name, like, *operands):
    t = Torch()
    return t.text(t.aten(name, like, *operands)), t.inputs


ZEROS, OFFSETS, PAIRS = np.zeros_like(X), np.array([0, 2]), np.array([[3, 3], [0, 1]])
TORCH = [
    ("embedding", X[PAIRS], X, PAIRS, -1, False, False),
    ("index_select", X[:, J], X, -1, J),
    ("index_select", X[:, [2]], X, 1, np.array(2)),
    ("gather", np.take_along_axis(X[:2], PAIRS, 1), X, 1, PAIRS, False),
    ("index.Tensor", X[I[:, None], J], X, [I[:, None], J]),
    ("index.Tensor", CUBE[:, I, J], CUBE, [None, I, J]),
    ("index.Tensor", CUBE[I, :, J], CUBE, [I, None, J]),
    ("embedding_bag", np.stack([X[3] + X[0], X[3]]), X, J, OFFSETS, False, 0, False, None, False),
    # A padding_idx of -1 is none, and any other negative one counts from the end.
    (
        "embedding_bag.padding_idx",
        X[[5, 4]],
        X,
        np.array([5, 4]),
        np.arange(2),
        False,
        0,
        False,
        None,
        False,
        -1,
    ),
    (
        "embedding_bag.padding_idx",
        X[[5]],
        X,
        np.array([5, 4]),
        np.arange(1),
        False,
        0,
        False,
        None,
        False,
        -2,
    ),
    ("embedding_dense_backward", added(ZEROS, [1], X[:1]), X[:3], I, 6, 2, False),
    ("index_select_backward", added(ZEROS, J, X[:3]), X[:3], [6, 4], 0, J),
    ("gather_backward", added(ZEROS, ([[0], [1]], PAIRS), X[:2, :2]), X[:2, :2], X, 1, PAIRS, False),
    (
        "_embedding_bag_backward",
        added(ZEROS, J, X[[0, 0, 1]] / [[2], [2], [1]]),
        X[:2],
        J,
        OFFSETS,
        *[None] * 3,
        6,
        False,
        1,
        False,
        None,
        -1,
    ),
    ("index_add", added(X, J, X[:3]), X, 0, J, X[:3], 1),
    ("scatter_add", added(X, ([[0], [1]], PAIRS), X[:2, :2]), X, 1, PAIRS, X),
    ("index_put", added(X, (I, J), 5), X, [I, J], np.array(5, "f4"), True),
    ("view", X.reshape(3, 8), X, [-1, 8]),
    ("expand", np.stack([X, X]), X, [2, -1, 4], False),
    ("permute", CUBE.transpose(2, 0, 1), CUBE, [-1, 0, 1]),
    ("transpose.int", CUBE.swapaxes(0, 2), CUBE, 0, -1),
    ("slice.Tensor", X[1:-1:2], X, 0, 1, -1, 2),
    ("select.int", X[:, -1], X, 1, -1),
    ("cat", np.concatenate([X, X[:1]]), [X, X[:1]], 0),
    ("arange.start_step", np.arange(2, 9, 3), 2, 9, 3, None),
    ("full", np.full((2, 3), 1.5, "f4"), [2, 3], 1.5, None),
    ("remainder.Scalar", I % -3, I, -3),
    ("div.Tensor", (I / 4).astype("f4"), I, np.array([4])),
    ("lt.Scalar", I.astype("u1") < 200, I.astype("u1"), 200),
    ("clamp", X.clip(None, 7), X, None, 7),
    ("where.self", np.where(X > 9, X, X[0]), X > 9, X, X[0]),
    ("squeeze.dim", X[0], X[:1], -2),
    ("flatten.using_ints", CUBE.reshape(18, 4), CUBE, 0, -2),
    ("mean.dim", X.mean(1), X, [1], False, None),
    ("embedding", X.astype("u1")[J] + 200, X.astype("u1") + 200, J, -1, False, False),
    ("sum.dim_IntList", CUBE.sum((0, 2), keepdims=True), CUBE, [0, -1], True, None),
]


def one_op(name, like, *inputs, attributes=""):
    spelt = {"float32": "f32", "int32": "i32", "uint32": "ui32", "bool": "i1"}
    *types, result = [
        "tensor<" + "".join(f"{n}x" for n in a.shape) + spelt[a.dtype.name] + ">" for a in (*inputs, like)
    ]
    arguments, names = (
        ", ".join(f"%{i}: {t}" for i, t in enumerate(types)),
        ", ".join(f"%{i}" for i in range(len(types))),
    )
    op = f'%r = "{name}"({names}) {{{attributes}}} : ({", ".join(types)}) -> {result}'
    return f"func.func @main({arguments}) -> {result} {{\n{op}\nreturn %r : {result}\n}}"


def ints(*numbers, dtype="i4"):
    return np.array(numbers).astype(dtype)


SIGNED, UNSIGNED, NAN = ints(7, -7, 5), ints(7, -7, 5, dtype="u4"), ints(np.nan, -0.0, -2, dtype="f4")
START = np.array(9, "i4")
STABLEHLO = [
    ("divide", ints(3, -3, -1), [SIGNED, ints(2, 2, 0)], ""),
    ("remainder", ints(1, 1, 5, dtype="u4"), [UNSIGNED, ints(2, 2, 0, dtype="u4")], ""),
    ("compare", UNSIGNED > 6, [UNSIGNED, UNSIGNED * 0 + 6], 'comparison_direction = "GT"'),
    ("compare", np.isnan(NAN), [NAN, NAN], "comparison_direction = #stablehlo<comparison_direction NE>"),
    ("sign", ints(np.nan, -0.0, -1, dtype="f4"), [NAN], ""),
    ("not", ~SIGNED, [SIGNED], ""),
    ("clamp", SIGNED.clip(0, 6), [np.array(0, "i4"), SIGNED, np.array(6, "i4")], ""),
    ("convert", UNSIGNED.astype("f4"), [UNSIGNED], ""),
    ("convert", NAN != 0, [NAN], ""),
    ("bitcast_convert", NAN.view("u4"), [NAN], ""),
    ("iota", ints([0, 0], [1, 1], dtype="u4"), [], "iota_dimension = 0"),
    ("broadcast_in_dim", np.stack([X.T] * 2, 1), [X], "broadcast_dimensions = array<i64: 2, 0>"),
    ("slice", X[1:6:2, 3:], [X], "start_indices = [1, 3], limit_indices = [6, 4], strides = [2, 1]"),
    ("reverse", X[::-1, ::-1], [X], "dimensions = array<i64: 1, 0>"),
    (
        "pad",
        ints(9, 7, 9, -7, 9, 5),
        [SIGNED, START],
        "edge_padding_low = [1], edge_padding_high = [0], interior_padding = [1]",
    ),
    ("dynamic_slice", X[4:, :3], [X, START, np.array(-9, "i4")], "slice_sizes = array<i64: 2, 3>"),
    ("dynamic_update_slice", ints(7, 1, 2), [SIGNED, ints(1, 2), START], ""),
]

LOOKUP = """func.func @main(%x: tensor<6x4xf32>, %i: tensor<3xi64>) -> tensor<3x2xf32> {
  %zero = arith.constant 0 : i64
  %six = arith.constant 6 : i64
  %empty = tensor.empty() : tensor<3x2xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(t, c) -> (t)>, affine_map<(t, c) -> (t, c)>],
      iterator_types = ["parallel", "parallel"]} ins(%i : tensor<3xi64>) outs(%empty : tensor<3x2xf32>) {
  ^bb0(%id: i64, %unused: f32):
    %negative = arith.cmpi slt, %id, %zero : i64
    %moved = arith.addi %id, %six : i64
    %wrapped = arith.select %negative, %moved, %id : i64
    %fits = arith.cmpi slt, %wrapped, %six : i64
    cf.assert %fits, "too large"
    %row = arith.index_cast %wrapped : i64 to index
    %column = linalg.index 1 : index
    %element = tensor.extract %x[%row, %column] : tensor<6x4xf32>
    linalg.yield %element : f32
  } -> tensor<3x2xf32>
  return %r : tensor<3x2xf32>
}"""

SIZE = """!x = !torch.vtensor<[?,384],f32>
!sizes = !torch.vtensor<[2],si64>
!size = !torch.vtensor<[],si32>
func.func @main(%x: !x) -> !size {
  %sizes = "torch.operator"(%x) {name = "onnx.Shape"} : (!x) -> !sizes
  %narrow = "torch.operator"(%sizes) {name = "onnx.Cast"} : (!sizes) -> !torch.vtensor<[2],si32>
  %which = "torch.operator"() {name = "onnx.Constant", torch.onnx.value = dense<-1> : tensor<si32>} : () -> !size
  %r = "torch.operator"(%narrow, %which) {name = "onnx.Gather"} : (!torch.vtensor<[2],si32>, !size) -> !size
  return %r : !size
}"""


class Programs(unittest.TestCase):
    def check(self, text, inputs, expected):
        for backend in ("reference", "cpu"):
            with self.subTest(backend=backend, text=text):
                (found,) = Module(text).function(backend)(*inputs)
                self.assertEqual((found.dtype, found.shape), (expected.dtype, expected.shape))
                self.assertEqual(found.tobytes(), expected.tobytes(), found)

    def test_torch(self):
        for name, expected, *operands in TORCH:
            text, inputs = torch_text(name, expected, *operands)
            self.check(text, inputs, expected)

    def test_a_host_keeps_its_types(self):
        text, inputs = torch_text(*TORCH[0])
        imported = tool("gather-opt", "--gather-import", given=text)
        self.assertRegex(
            imported, r"(?s)-> !torch.vtensor.*to_builtin_tensor.*gather.take.*from_builtin_tensor"
        )
        self.assertNotIn("torch.constant", imported)
        self.check(imported, inputs, TORCH[0][1])
        # torch-mlir's builtin tensors are signless.
        table = X.astype("u1") + 200
        text, inputs = torch_text("index_select", table[J], table, 0, J)
        imported = tool("gather-opt", "--gather-import", given=text)
        self.assertRegex(imported, r"gather.take .* -> tensor<3x4xi8>")
        self.check(imported, inputs, table[J])

    def test_stablehlo(self):
        for name, expected, inputs, attributes in STABLEHLO:
            self.check(
                one_op(f"stablehlo.{name}", expected, *inputs, attributes=attributes),
                list(map(np.asarray, inputs)),
                expected,
            )

    def test_a_scatter_keeps_the_bits_that_it_does_not_touch(self):
        start = np.full((6, 4), -0.0, "f4")
        self.check(*torch_text("index_add", start, start, 0, J, X[1:4], 1), added(start, J, X[1:4]))

    def test_a_lookup_in_linalg(self):
        self.assertRegex(
            tool("gather-opt", "--gather-import", given=LOOKUP), r"gather.take \S+ wrap_negative :"
        )
        self.check(LOOKUP, [X, I], X[I, :2])
        # This assertion is none that the gather op would make.
        stricter = LOOKUP.replace("slt, %wrapped, %six", "slt, %wrapped, %zero")
        self.assertNotIn("gather.", tool("gather-opt", "--gather-import", given=stricter))
        self.assertRaisesRegex(GatherError, "too large", Module(stricter).function("reference"), X, I)

    def test_a_size_folds(self):
        for text, wanted in [
            (SIZE, "dense<384> : tensor<i32>"),
            (SIZE.replace("dense<-1>", "dense<0>"), "tensor.dim"),
        ]:
            folded = tool("gather-opt", "--gather-import", "--gather-fold", given=text)
            self.assertIn(wanted, folded)
            self.assertNotRegex(folded, r"onnx|gather\.")

    def test_the_op_that_is_left_is_named(self):
        for (text, _), said in [
            (
                torch_text("softmax.int", X, X, 1, None),
                r":4:6: 'torch.aten.softmax.int' op cannot be compiled",
            ),
            (
                torch_text("index.Tensor", X, X, [X > 3]),
                r":3:6: 'torch.aten.index.Tensor'.*indexed by a mask",
            ),
            (
                (one_op("stablehlo.dot_general", X, X, X), None),
                r":2:.*'stablehlo.dot_general' op cannot be compiled",
            ),
            ((one_op("stablehlo.abs", UNSIGNED, UNSIGNED), None), r":2:.*not imported, since .* on ui32"),
        ]:
            self.assertRaisesRegex(GatherError, said, Module(text).function, "cpu")

    def test_scaling_by_frequency_has_no_gradient(self):
        text, _ = torch_text("embedding", X[PAIRS], X, PAIRS, 0, True, False)
        said = tool("gather-opt", "--gather-import=whole", "--gather-differentiate", given=text, status=1)
        self.assertIn("scales rows by their frequency", said)

    def test_a_producers_own_syntax_gets_advice(self):
        for dialect, remedy in [
            ("stablehlo", "print_generic_op_form=True"),
            ("torch", "torch-mlir-opt --mlir-print"),
        ]:
            text = (
                f"func.func @main(%x: tensor<f32>) {{\n %0 = {dialect}.add %x, %x : tensor<f32>\n return\n}}"
            )
            for command in (["gather-run", "-"], ["gather-opt", "--gather-import"]):
                self.assertRegex(tool(*command, given=text, status=1), f"(?s):2:.*generic form: .*{remedy}")
        self.assertNotIn("generic", tool("gather-run", "-", given='%0 = "stablehlo.add"(', status=1))


unittest.main()
