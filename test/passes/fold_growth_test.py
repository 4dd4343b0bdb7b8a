# RUN: %python %s
"""Folds that are each under the growth limit do not add up to much more than it."""

import subprocess
import unittest

from gather_api import BUILD
from helpers import PLAIN_ENVIRONMENT

KIB = 1024


def constant(name, values, its_type):
    return f"{name} = arith.constant dense<{values}> : {its_type}"


def module(functions):
    """Each function is its lines, which end with gathers whose results %r0, %r1... have these types."""
    text = ""
    for n, (lines, types) in enumerate(functions):
        names, listed = ", ".join(f"%r{i}" for i in range(len(types))), ", ".join(types)
        body = "\n".join(lines)
        text += f"func.func @f{n}() -> ({listed}) {{\n{body}\nreturn {names} : {listed}\n}}\n"
    return text


def repeating(sizes):
    """A row of two elements, repeated to each size in bytes."""
    lines, types = [constant("%row", "[[1, 2]]", "tensor<1x2xi32>")], []
    for i, size in enumerate(sizes):
        indices = f"tensor<{size // 8}xi8>"
        types.append(f"tensor<{size // 8}x2xi32>")
        lines.append(constant(f"%i{i}", 0, indices))
        lines.append(f"%r{i} = gather.take %row[%i{i}] : (tensor<1x2xi32>, {indices}) -> {types[-1]}")
    return lines, types


def shuffling(count, is_chained):
    """Each gather reorders a table of 2 MiB, or the result before it."""
    table = f"tensor<8x{256 * KIB}xi8>"
    lines = [constant("%t0", '"0x' + "".join(f"{row:02x}" * 256 * KIB for row in range(8)) + '"', table)]
    for i in range(count):
        lines.append(constant(f"%i{i}", [(row + i % 7 + 1) % 8 for row in range(8)], "tensor<8xi8>"))
        name, source = (f"%t{i + 1}", f"%t{i}") if is_chained else (f"%r{i}", "%t0")
        lines.append(f"{name} = gather.take {source}[%i{i}] : ({table}, tensor<8xi8>) -> {table}")
    if is_chained:
        lines[-1] = lines[-1].replace(f"%t{count}", "%r0")
    return lines, [table] * (1 if is_chained else count)


class Growth(unittest.TestCase):
    def left(self, flag, *functions, remark=""):
        """The number of gathers that were not folded. --gather-fold must remark on each."""
        command = [BUILD / "bin/gather-opt", flag, "--mlir-elide-elementsattrs-if-larger=9"]
        done = subprocess.run(
            [*command, "--allow-unregistered-dialect"],
            input=module(functions),
            capture_output=True,
            text=True,
            check=True,
            env=PLAIN_ENVIRONMENT,
        )
        count = done.stdout.count("gather.take")
        if flag == "--gather-fold":
            self.assertEqual(done.stderr.count("remark: not folded"), count)
            self.assertIn(remark, done.stderr)
        return count

    def test_many_functions_share_one_limit(self):
        functions = [repeating([300 * KIB + 8 * n]) for n in range(10)]
        self.assertEqual(self.left("--gather-fold", *functions, remark="take the module over"), 7)

    def test_gathers_share_their_constant(self):
        self.assertEqual(self.left("--canonicalize", repeating([300 * KIB + 8 * n for n in range(3)])), 0)
        self.assertEqual(self.left("--canonicalize", repeating([300 * KIB + 8 * n for n in range(10)])), 10)

    def test_a_large_constant_pays_once(self):
        self.assertEqual(self.left("--gather-fold", shuffling(5, is_chained=False)), 4)
        self.assertEqual(self.left("--canonicalize", shuffling(5, is_chained=False)), 5)

    def test_a_chain_passes_its_room_along_but_not_for_ever(self):
        self.assertEqual(self.left("--gather-fold", shuffling(5, is_chained=True)), 0)
        self.assertEqual(self.left("--gather-fold", shuffling(25, is_chained=True)), 1)

    def test_small_results_always_fold(self):
        self.assertEqual(self.left("--gather-fold", repeating([1024 * KIB, *[256] * 9])), 0)

    def test_the_text_of_strings_counts(self):
        words, many = "tensor<1x2x!tf.string>", "tensor<1000x2x!tf.string>"
        lines = [
            constant("%words", f'[["{"a" * 4000}", "b"]]', words),
            constant("%i", 0, "tensor<1000xi8>"),
            f"%r0 = gather.take %words[%i] : ({words}, tensor<1000xi8>) -> {many}",
        ]
        self.assertEqual(self.left("--gather-fold", (lines, [many]), remark="4033000 bytes"), 1)

    def test_widely_shared_indices_are_not_read(self):
        indices, result = "tensor<40000xi8>", "tensor<40000xi1>"
        lines = [constant("%i", '"0x' + "0001" * 20000 + '"', indices)]
        lines.append(constant("%bits", "[true, false]", "tensor<2xi1>"))
        lines += [f"%r{i} = gather.take %bits[%i] : (tensor<2xi1>, {indices}) -> {result}" for i in range(33)]
        self.assertEqual(self.left("--gather-fold", (lines, [result] * 33), remark="too many ops share"), 33)


unittest.main()
