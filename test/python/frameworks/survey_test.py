"""`python -m gather survey` and `convert`, on small models that the frameworks write."""

import unittest

import numpy as np
from survey_onnx import Onnx
from survey_support import CommandTest, column, needs
from survey_torch import TorchExport, TorchMlir

__all__ = ["Onnx", "TorchExport", "TorchMlir"]

TABLE, IDS = np.ones((60, 4), "f4"), np.ones(5, "i4")
AS_JAX = "wrap_negative out_of_range(clamp)"


@needs("jax")
class Stablehlo(CommandTest):
    def saved(self, content):
        path = self.folder / "model.mlir"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def test_each_form(self):
        import jax

        def lookups(table, ids):
            return (
                table[ids].sum(0),
                jax.numpy.asarray(TABLE.cumsum(0))[jax.numpy.array([7, 1, 2])],
                table[ids, ids % 4],
            )

        lowered = jax.jit(lookups).lower(TABLE, IDS)
        generic = lowered.compiler_ir().operation.get_asm(print_generic_op_form=True)
        serialised = jax.export.export(jax.jit(lookups))(TABLE, IDS).mlir_module_serialized
        for content in (generic, serialised, lowered.as_text(debug_info=True)):
            report = self.survey(self.saved(content))
            self.assertEqual(column(report, "spelling")[::2], [f"take {AS_JAX}", f"nd {AS_JAX}"])
            self.assertEqual(column(report, "folds_to"), [None, "constant", None])
            self.assertEqual(column(report, "agreement"), ["exact"] * 3)
        self.assertEqual([each["name"] for each in report["inputs"]], ["table", "ids"])
        self.assertEqual(len(self.convert_for_the_tools(self.folder / "model.mlir")), 3)

    def test_regions_and_calls(self):
        import jax

        def lookups(table, ids):
            either = jax.lax.cond(ids[0] > 0, lambda: table[ids, 0], lambda: table[ids + 1, 1])
            summed, _ = jax.lax.scan(lambda total, i: (total + table[i + ids], None), table[:5], ids)
            return either, summed, jax.numpy.take(table, ids, axis=0), jax.numpy.take(table, ids * 2, axis=0)

        path = self.saved(jax.jit(lookups).lower(TABLE, IDS).as_text())
        report = self.survey(path, self.given("arg1", [3, -1, 99, 0, 1]))
        self.assertEqual(column(report, "reason"), ["its branch was not taken", None, None, None])
        loop, call = "measured on its loop's first turn", "measured on the first call of its function"
        self.assertEqual(column(report, "notes"), [[], [], [loop], [call]])
        report = self.survey(path, self.given("arg1", [0] * 5))
        self.assertEqual(column(report, "agreement"), ["exact", "not run", "exact", "exact"])

    def test_symbolic_sizes(self):
        import jax

        count, width = jax.export.symbolic_shape("count, width")
        shapes = jax.ShapeDtypeStruct((60, width), "bfloat16"), jax.ShapeDtypeStruct((count, 3), "int32")
        path = self.saved(jax.export.export(jax.jit(lambda table, ids: table[ids]))(*shapes).mlir_module())
        (row,) = self.survey(path, "--shape", "arg0=60x7", "--shape", "arg1.0=2")["gathers"]
        self.assertEqual(
            (row["type"], row["shape"], row["agreement"]), ("tensor<?x3x?xbf16>", [2, 3, 7], "exact")
        )
        self.assertEqual(self.convert_for_the_tools(path), ["gather_0"])

    def test_64_bits_are_kept(self):
        import jax

        with jax.enable_x64(True):
            text = (
                jax.jit(lambda table, ids: table[ids]).lower(TABLE.astype("f8"), IDS.astype("i8")).as_text()
            )
        (row,) = self.survey(self.saved(text))["gathers"]
        self.assertEqual((row["type"], row["agreement"]), ("tensor<5x4xf64>", "exact"))
        self.assert_refused("jaxlib cannot parse", "survey", self.saved(text[:-20]))


@needs("tensorflow", "jax")
class Tensorflow(CommandTest):
    def test_lookups(self):
        import tensorflow as tf

        table = tf.Variable(TABLE)

        def lookups(ids):
            rows = tf.nn.relu(tf.gather(table, ids))
            pairs = tf.cast(tf.stack([ids, ids], 1), tf.int64)
            return (
                tf.gather(rows, [0, 3, 1], axis=1),
                tf.gather(tf.shape(rows), [0, 1, 0]),
                tf.gather_nd(table, pairs % 4),
            )

        function = tf.function(lookups, autograph=False).get_concrete_function(
            tf.TensorSpec([None], tf.int32)
        )
        path = self.folder / "model.mlir"
        path.write_text(tf.mlir.experimental.convert_function(function))
        self.assert_refused("--shape arg1=", "survey", path)
        report = self.survey(path, "--shape", "arg1=60x4", "--shape", "ids=9")
        self.assertCountEqual(column(report, "spelling"), ["take", "take axis(1)", "take", "nd"])
        self.assertEqual((report["totals"]["agree"], report["totals"]["fold"]), (4, 1))
        self.assertEqual(len(self.convert_for_the_tools(path, "--shape", "arg1=60x4")), 4)


if __name__ == "__main__":
    unittest.main()
