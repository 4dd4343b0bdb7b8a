# UNSUPPORTED: sanitized
# RUN: %python %s
"""Each limit of docs/ops.md against each tool and pass: it is refused with a location, or it is let be."""

import re
import resource
import subprocess
import unittest
from pathlib import Path

from gather_api import BUILD, single_op, tensor_type
from helpers import PLAIN_ENVIRONMENT, InEmptyFolder, call_chain, tool

REWRITES = {f"gather-opt --gather-{name}" for name in ("import", "strip-bounds", "fold", "fuse")}
REWRITES |= {"gather-opt --canonicalize"}
INFER, DIFFERENTIATE = "gather-opt --gather-infer-shapes", "gather-opt --gather-differentiate"
IN_PLACE = {"gather-opt --gather-to-linalg", "gather-opt --gather-to-loops"}
RUNS = {"gather-run --backend reference", "gather-run --backend cpu"}
ENTRIES = {f"gather-opt --gather-{name}" for name in ("to-loops=entries", "to-gpu", "cpu-pipeline")}
ENTRIES |= {"gather-opt --gather-gpu-pipeline", "gather-compile"}
WHOLE_FUNCTIONS = RUNS | ENTRIES
EVERY = REWRITES | IN_PLACE | WHOLE_FUNCTIONS | {INFER, DIFFERENTIATE}

RANK = "rank (33|40) is past the limit of 32"
R33, R40 = tensor_type([1] * 33, "f32"), tensor_type([1] * 40, "f32")
ONE, HUGE = "tensor<1xf32>", f"tensor<{1 << 40}x{1 << 40}xf32>"
ZEROS, ONES, DIMENSIONS = [0] * 40, [1] * 40, list(range(40))


def function(argument, result, *lines):
    body = "\n".join(lines)
    return f"func.func @main(%x: {argument}) -> {result} {{\n{body}\nreturn %r : {result}\n}}"


def through_rank_40(*lines):
    """The lines make %narrow of %wide, so no signature shows the rank."""
    widen = f"%wide = tensor.expand_shape %x [{DIMENSIONS}] output_shape {ONES} : {ONE} into {R40}"
    return function(
        ONE, ONE, widen, *lines, f"%r = tensor.collapse_shape %narrow [{DIMENSIONS}] : {R40} into {ONE}"
    )


def many_callers(count):
    """Each is under the limit, with some 500,000 ops."""
    caller = "func.func @g{}(%0: f32) -> f32 {{\n%1 = call @f1(%0) : (f32) -> f32\nreturn %1 : f32\n}}\n"
    return call_chain(18, calls=2).replace("@main", "private @f0") + "".join(map(caller.format, range(count)))


# The program, the message, and who must refuse it. All others must take it.
ROWS = {
    "rank of a gather's operand": (
        single_op("gather.take %0[%1]", [R33, "tensor<i32>"], "tensor<*xf32>"),
        RANK,
        EVERY,
    ),
    "rank of a gather's result": (
        single_op("gather.take %0[%1]", [tensor_type([1] * 32, "f32"), "tensor<1x1xi32>"], "tensor<*xf32>"),
        RANK,
        EVERY,
    ),
    "rank of an argument": (function(R40, R40, f"%r = arith.addf %x, %x : {R40}"), RANK, WHOLE_FUNCTIONS),
    "rank of slices": (
        through_rank_40(
            f"%part = tensor.extract_slice %wide{ZEROS} {ONES} {ONES} : {R40} to {R40}",
            f"%narrow = tensor.insert_slice %part into %wide{ZEROS} {ONES} {ONES} : {R40} into {R40}",
        ),
        RANK,
        WHOLE_FUNCTIONS | {DIFFERENTIATE},
    ),
    "rank of linalg ops": (
        through_rank_40(
            f"%back = linalg.transpose ins(%wide : {R40}) outs(%wide : {R40})",
            f"  permutation = {DIMENSIONS[::-1]}",
            f"%narrow = linalg.add ins(%back, %wide : {R40}, {R40}) outs(%wide : {R40}) -> {R40}",
        ),
        RANK,
        WHOLE_FUNCTIONS | {DIFFERENTIATE},
    ),
    "rank of a list that is gathered from": (
        function(
            ONE,
            ONE,
            "%zero = arith.constant 0 : index\n%at = arith.constant dense<0> : tensor<1xi32>",
            f"%scalar = tensor.extract %x[%zero] : {ONE}\n%list = tensor.from_elements %scalar : {R40}",
            f"%all = tensor.concat dim(39) %list : ({R40}) -> {R40}",
            f"%any = tensor.cast %all : {R40} to tensor<*xf32>",
            f"%other = gather.take %any[%at] : (tensor<*xf32>, tensor<1xi32>) -> {ONE}",
            f"%r = arith.addf %x, %other : {ONE}",
        ),
        RANK,
        WHOLE_FUNCTIONS | IN_PLACE | {DIFFERENTIATE},
    ),
    "size of an argument": (
        function(HUGE, HUGE, f"%r = arith.addf %x, %x : {HUGE}"),
        "overflows",
        WHOLE_FUNCTIONS,
    ),
    "size of a gather's result": (
        function(
            ONE,
            HUGE,
            f"%table = arith.constant dense<1.0> : tensor<1x{1 << 40}xf32>",
            f"%ids = arith.constant dense<0> : tensor<{1 << 40}xi8>",
            f"%r = gather.take %table[%ids] : (tensor<1x{1 << 40}xf32>, tensor<{1 << 40}xi8>) -> {HUGE}",
        ),
        "overflows",
        WHOLE_FUNCTIONS,
    ),
    "calls 100 deep": (call_chain(100), "", set()),
    "calls 101 deep": (
        call_chain(101),
        "deeper than the limit of 100",
        WHOLE_FUNCTIONS | {INFER, DIFFERENTIATE},
    ),
    "recursion": (
        call_chain(2).replace("call @f2", "call @main"),
        "calls itself",
        WHOLE_FUNCTIONS | {DIFFERENTIATE},
    ),
    "ops through calls": (
        call_chain(60, calls=2),
        "more than the limit of 1000000 ops",
        WHOLE_FUNCTIONS | {DIFFERENTIATE},
    ),
}


def cap_time():
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


class LimitsTable(InEmptyFolder):
    def run_on_input(self, command):
        name, *flags = command.split()
        flags += ["-o", "output"] * (name != "gather-run")
        return subprocess.run(
            [BUILD / "bin" / name, "input.mlir", *flags],
            capture_output=True,
            text=True,
            check=False,
            preexec_fn=cap_time,
            env=PLAIN_ENVIRONMENT,
        )

    def check(self, row, command, message):
        with self.subTest(row=row, command=command):
            done = self.run_on_input(command)
            self.assertEqual(done.returncode, 1 if message else 0, done.stderr[:300])
            if message:
                self.assertTrue(
                    re.search(rf"input.mlir:\d+:\d+: .*({message})", done.stderr), done.stderr[:300]
                )

    def test_each_limit_in_each_tool(self):
        for row, (text, message, refusers) in ROWS.items():
            Path("input.mlir").write_text(text)
            for command in sorted(EVERY):
                self.check(row, command, message if command in refusers else "")

    def test_ops_in_a_module(self):
        Path("input.mlir").write_text(many_callers(2))
        for command in sorted(ENTRIES | {DIFFERENTIATE}):
            self.check("module", command, "the module's calls expand to more than the limit of 1000000")

    def test_ops_without_calls(self):
        """Reading so many ops is slow, and the other tools share the check."""
        ops = "".join(f"%{k} = arith.constant true\n" for k in range(1000000))
        Path("input.mlir").write_text(f"func.func @main() {{\n{ops}return\n}}")
        self.check(
            "function", "gather-run --backend reference", "function has more than the limit of 1000000"
        )

    def test_rank_of_an_imported_op(self):
        text = single_op('"onnx.Gather"(%0, %1)', [R33, "tensor<i32>"], "tensor<*xf32>")
        self.assertRegex(tool("gather-opt", "--gather-import", given=text, status=1), "<stdin>:2:.*" + RANK)

    def test_a_rank_off_the_path_of_a_gradient(self):
        text = f"""func.func @main(%x: {ONE}, %unread: {R40}) -> {ONE} {{
          %part = tensor.extract_slice %unread{ZEROS} {ONES} {ONES} : {R40} to {R40}
          return %x : {ONE}
        }}"""
        self.assertIn("@main_grad", tool("gather-opt", "--gather-differentiate", given=text))


unittest.main()
