# RUN: %python %s
"""Upstream's ops trust their operands. Here a bad one is a located error, and an edge has its right value."""

import subprocess
import unittest

import numpy as np
from edges import NAMED
from gather_api import GatherError, Module
from helpers import PLAIN_ENVIRONMENT, InEmptyFolder, tool

PROGRAM = """!t = tensor<?xf32>
func.func @main(%t: !t, %n: index) -> !t {{
  %one = arith.constant 1.0 : f32
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  {}
  return %r : !t
}}"""
ZEROS = "{ ^bb0(%i: index): tensor.yield %one : f32 }"
# What gives %r, a good %n, and the bad ones.
CHECKED = [
    ("%r = tensor.insert %one into %t[%n] : !t", 3, [4, -1, 1 << 40]),
    (f"%r = tensor.generate %n {ZEROS} : !t", 2, [-1, 1 << 62]),
    (f"%r = tensor.pad %t low[%n] high[0] {ZEROS} : !t to !t", 2, [-1, 1 << 62, (1 << 63) - 1]),
    ("%r = scf.for %i = %c0 to %c4 step %n iter_args(%x = %t) -> !t { scf.yield %x : !t }", 1, [0, -1]),
    (
        """%part = tensor.extract_slice %t[0] [2] [1] : !t to tensor<2xf32>
        %r = scf.forall (%i) in (1) shared_outs(%out = %t) -> !t { scf.forall.in_parallel {
          tensor.parallel_insert_slice %part into %out[%n] [2] [1] : tensor<2xf32> into !t } }""",
        2,
        [3, -1],
    ),
    (
        """%out = tensor.splat %one[%n] : !t
        %window = tensor.splat %one : tensor<2xf32>
        %r = linalg.conv_1d ins(%t, %window : !t, tensor<2xf32>) outs(%out : !t) -> !t""",
        3,
        [4, 1000],
    ),
    (
        """%out = tensor.empty(%n) : !t
        %r = linalg.softmax dimension(0) ins(%t : !t) outs(%out : !t) -> !t""",
        4,
        [3, 5],
    ),
    (
        """%r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
          outs(%t : !t) { ^bb0(%x: f32):
          %i = linalg.index 0 : index
          %at = arith.addi %i, %n : index
          %y = tensor.extract %t[%at] : !t
          linalg.yield %y : f32 } -> !t""",
        0,
        [1, -1, 1 << 40],
    ),
    (
        """%r = tensor.generate %c4 { ^bb0(%i: index):
          %is_inside = arith.cmpi slt, %i, %n : index
          cf.assert %is_inside, "100% sure, %d %s"
          tensor.yield %one : f32 } : !t""",
        4,
        [3],
    ),
    (
        """%from = arith.constant 9223372036854775800 : index
        %to = arith.addi %from, %c4 : index
        %r = scf.for %i = %from to %to step %n iter_args(%x = %t) -> !t { scf.yield %x : !t }""",
        7,
        [8, (1 << 63) - 1],
    ),
    ("scf.forall (%i) = (0) to (4) step (%n) {}\n%r = arith.negf %t : !t", 1, [0, -2]),
]
CARRIED = """!e = {element}
func.func @sum(%a: tensor<?x!e>) -> tensor<!e> {{
  %zero = {zero} : !e
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c0 : tensor<?x!e>
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%kept = %zero) -> !e {{
    %is_never = arith.cmpi eq, %i, %n : index
    %next = scf.if %is_never -> !e {{
      %x = tensor.extract %a[%i] : tensor<?x!e>
      scf.yield %x : !e
    }} else {{ scf.yield %kept : !e }}
    scf.yield %next : !e
  }}
  %start = tensor.from_elements %last : tensor<!e>
  %r = linalg.reduce ins(%a : tensor<?x!e>) outs(%start : tensor<!e>) dimensions = [0] (%x: !e, %y: !e) {{
    %sum = {add} %x, %y : !e
    linalg.yield %sum : !e
  }}
  return %r : tensor<!e>
}}"""
GENERIC = 'linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}'


def with_body(element, arguments, body):
    return f"""!t = tensor<4x{element}>
    func.func @main(%t: !t{arguments}) -> !t {{
      %r = {GENERIC} outs(%t : !t) {{ ^bb0(%x0: {element}): {body} }} -> !t
      return %r : !t
    }}"""


def with_captures(count):
    arguments = "".join(f", %c{k}: i32" for k in range(count))
    sums = "\n".join(f"%x{k + 1} = arith.addi %x{k}, %c{k} : i32" for k in range(count))
    return with_body("i32", arguments, f"{sums}\nlinalg.yield %x{count} : i32")


class Checks(InEmptyFolder):
    def test_bad_operands(self):
        table = np.zeros(4, "f4")
        for text, good, bad in CHECKED:
            module = Module(PROGRAM.format(text))
            functions = module.function(), module.function("reference")
            functions[0].check(table, np.array(good))
            for n in bad:
                messages = set()
                for function in functions:
                    with self.assertRaisesRegex(GatherError, r"^source:\d+:\d+: (?!source)") as raised:
                        function(table, np.array(n))
                    messages.add(str(raised.exception))
                self.assertEqual(len(messages), 1, messages)

    def test_an_affine_division_by_zero(self):
        for name, by_zero in [("floordiv", 0), ("mod", 6)]:
            text = f"""func.func @main(%a: index, %b: index) -> index {{
              %r = affine.apply affine_map<(i)[j] -> (i {name} j)>(%a)[%b]
              return %r : index
            }}"""
            function = Module(text).function()
            self.assertEqual(function(np.array(6), np.array(5))[0], 1)
            self.assertEqual(function(np.array(6), np.array(0))[0], by_zero)

    def test_a_wide_float_saturates(self):
        """The reference lacks these, so the sweep can only compare two processors."""
        f128 = NAMED["f128"]
        sign, nan = 1 << 127, (1 << 127) - 1
        given = f128.array([f128.encode(5.5), f128.encode(2**40), sign | f128.encode(2**40), nan])
        for op, expected in [("fptosi", [5, 127, -128, 0]), ("fptoui", [5, -1, 0, 0])]:
            text = f"""func.func @main(%x: tensor<4xf128>) -> tensor<4xi8> {{
              %r = arith.{op} %x : tensor<4xf128> to tensor<4xi8>
              return %r : tensor<4xi8>
            }}"""
            self.assertEqual(Module(text).function()(given)[0].tolist(), expected)

    def test_powers_with_any_exponent_type(self):
        x = np.array([-2, -2, 0.5, 3, -1], "f4")
        for exponent, last in [("i1", 127), ("i4", 2**31 - 1), ("i8", 2**60 + 1)]:
            n = np.array([3, -2, 4, 0, last], exponent)
            types = "tensor<5xf32>", f"tensor<5xi{8 * n.itemsize}>"
            text = f"""func.func @main(%x: {types[0]}, %n: {types[1]}) -> {types[0]} {{
              %r = math.fpowi %x, %n : {", ".join(types)}
              return %r : {types[0]}
            }}"""
            self.assertEqual(Module(text).function()(x, n)[0].tolist(), [-8, 0.25, 0.0625, 1, -1])

    def test_refusals_name_the_cause(self):
        text = with_body("index", "", "%i = index.sizeof\nlinalg.yield %i : index")
        said = tool("gather-compile", "-", "--target", "vulkan", "-o", "m.o", given=text, status=1)
        self.assertIn("'index.sizeof' op cannot be compiled for a GPU", said)
        text = with_body(
            "complex<f32>", "", "%y = complex.exp %x0 : complex<f32>\nlinalg.yield %y : complex<f32>"
        )
        self.assertIn("runs it unchecked", tool("gather-run", "-", "--check", given=text, status=1))

    def test_an_unused_op_need_not_be_listed(self):
        unused = """%v = arith.constant dense<1.0> : vector<2xf32>
        %w = arith.addf %v, %v : vector<2xf32>
        %r = arith.negf %t : !t"""
        (negated,) = Module(PROGRAM.format(unused)).function()(np.ones(2, "f4"), np.array(0))
        self.assertEqual(negated.tolist(), [-1, -1])

    def test_narrow_floats_stay_bits_through_loops_and_branches(self):
        for element in ("bf16", "f16", "f8E5M2", "complex<bf16>"):
            is_complex = element.startswith("complex")
            zero = "complex.constant [0.0 : bf16, 0.0 : bf16]" if is_complex else "arith.constant 0.0"
            text = CARRIED.format(
                element=element, add="complex.add" if is_complex else "arith.addf", zero=zero
            )
            tool("gather-compile", "-", "-o", "sum.o", given=text)
            needed = subprocess.check_output(["nm", "-u", "sum.o"], text=True, env=PLAIN_ENVIRONMENT)
            self.assertIn("gather_runtime", needed)
            self.assertNotRegex(needed, "__trunc|__extend", element)
            subnormals = np.array([1, 2], "u4" if is_complex else "u2" if "16" in element else "u1")
            (total,) = Module(text).function()(subnormals.view(f"V{subnormals.itemsize}"))
            self.assertEqual(total.view(subnormals.dtype), 3, element)

    def test_captures_on_a_gpu(self):
        def compile_for(target, element, op, status):
            body = f"%y = {op} %x0, %c : {element}\nlinalg.yield %y : {element}"
            text = with_body(element, f", %c: {element}", body)
            return tool("gather-compile", "-", "--target", target, "-o", "m.o", given=text, status=status)

        for target in ("cuda", "vulkan", "rocm"):
            compile_for(target, "complex<f32>", "complex.add", 0)
            self.assertRegex(
                compile_for(target, "f128", "arith.addf", 1), r":3:\d+: .*'arith.addf' op .*f128"
            )
        compile_for("cuda", "i128", "arith.addi", 0)
        self.assertRegex(compile_for("vulkan", "i128", "arith.addi", 1), "'arith.addi' op .*i128")

    def test_many_captures(self):
        (sums,) = Module(with_captures(200)).function()(np.zeros(4, "i4"), *[np.array(2, "i4")] * 200)
        self.assertEqual(sums.tolist(), [400] * 4)
        self.assertIn("250", tool("gather-compile", "-", "-o", "m.o", given=with_captures(300), status=1))

    def test_a_long_body(self):
        links = "\n".join(f"%x{k + 1} = arith.negf %x{k} : f32" for k in range(20001))
        text = with_body("f32", "", f"{links}\nlinalg.yield %x20001 : f32")
        self.assertEqual(Module(text).function()(np.ones(4, "f4"))[0].tolist(), [-1] * 4)


unittest.main()
