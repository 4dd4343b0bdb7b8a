"""The part of survey_test.py that reads ONNX."""

import gather
import numpy as np
from survey_support import CommandTest, column, needs

TABLE = np.arange(4000, dtype="f4").reshape(500, 8)
LOOKUPS = """(int64[batch, length] ids, int64[batch, length] attention_mask, int64[4, 2] pairs) => (float[] a) {
    rows = Gather (table, ids)
    sizes = Shape (rows)
    one = Constant <value = int64 {1}> ()
    last = Constant <value = int64 {-1}> ()
    length = Gather (sizes, one)
    width = Gather (sizes, last)
    row = Gather (table, last)
    a = GatherElements <axis = 1> (table, pairs)
    b = GatherND (table, pairs)
}"""
CONTROL = """(int64[3] ids, bool choice, int64 turns) => (float[] a, float[] b, float[] c) {
    doubled = Add (table, table)
    sizes = Shape (doubled)
    a = If (choice) <
        then_branch = yes () => (float[] r) { r = Gather (doubled, ids) },
        else_branch = no () => (float[] s) { s = Gather (table, ids) }>
    b = Loop (turns, choice) <body = turn (int64 i, bool on) => (bool again, float[] t) {
        again = Identity (on)
        zero = Constant <value = int64 {0}> ()
        count = Gather (sizes, zero)
        t = Gather (table, i) }>
    c = Scan (ids) <num_scan_inputs = 1, body = step (int64 id) => (float[] u) { u = Gather (doubled, id) }>
}"""


@needs("onnx", "onnxruntime")
class Onnx(CommandTest):
    def model(self, graph, opset=17, **constants):
        import onnx.parser

        opsets = f'"": {opset}, "local": 1, "com.microsoft": 1'
        model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{opsets}]> main {graph}")
        arrays = constants or {"table": TABLE}
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(array, name) for name, array in arrays.items()
        )
        return model

    def saved(self, model, **options):
        import onnx

        onnx.save(
            self.model(model) if isinstance(model, str) else model, self.folder / "model.onnx", **options
        )
        return self.folder / "model.onnx"

    def test_lookups(self):
        path = self.saved(LOOKUPS)
        report = self.survey(path, "--shape", "ids=2x5")
        take, rest = ["take wrap_negative"] * 4, ["elements axis(1) wrap_negative", "nd wrap_negative"]
        self.assertEqual(column(report, "spelling"), take + rest)
        types = ["?x?x8xf32", "i64", "i64", "8xf32", "4x2xf32", "4xf32"]
        self.assertEqual(column(report, "type"), [f"tensor<{each}>" for each in types])
        self.assertEqual(column(report, "folds_to"), [None, "size", "constant", "constant", None, None])
        self.assertEqual(column(report, "agreement"), ["exact"] * 6)
        made = [(each["shape"], each["origin"]) for each in report["inputs"]]
        self.assertEqual(
            made, [([2, 5], "random in [0, 500)"), ([2, 5], "ones"), ([4, 2], "random in [0, 8)")]
        )
        text, _ = self.command("survey", path, "--shape", "batch=3")
        self.assertIn("input ids: int64[3, 16]", text)
        self.assertRegex(
            text, r"1 +length +onnx.Gather +take wrap_negative +i64 +to size +yes +[\d.]+ .s +[\d.]+ .s"
        )
        self.assertRegex(text, r"Gathers: 6. Fold: 3, stay: 3, .* Agree: 6, differ: 0, not run: 0.\n$")

    def test_convert(self):
        path = self.saved(LOOKUPS)
        self.assertEqual(self.convert_for_the_tools(path), [f"gather_{n}" for n in range(6)])
        plain, folded = (self.command("convert", path, *flag)[0] for flag in ([], ["--fold"]))
        self.assertEqual((plain.count("= gather."), folded.count("= gather.")), (6, 3))
        rows = gather.compile(plain, entry="gather_0")(TABLE, [[3, -1]])
        np.testing.assert_array_equal(rows, TABLE[np.array([[3, -1]])])
        np.testing.assert_array_equal(gather.compile(folded, entry="gather_3")(), TABLE[-1])

    def test_subgraphs(self):
        path = self.saved(CONTROL)
        report = self.survey(path)
        self.assertEqual(column(report, "agreement"), ["exact", "not run", "exact", "exact", "exact"])
        self.assertEqual(column(report, "folds_to"), [None, None, "constant", None, None])
        self.assertIn("first turn", report["gathers"][3]["notes"][0])
        report = self.survey(path, self.given("choice", False))
        branch, loop = "its branch was not taken", "its loop made no turn"
        self.assertEqual(column(report, "reason"), [branch, None, loop, loop, None])

    def test_functions(self):
        path = self.saved("""(int64[2] i) => (float[] b) { a = local.Rows (table, i) b = local.Rows (table, i) }
            <domain: "local", opset_import: ["": 17]> Rows (x, k) => (y) { y = Gather (x, k) }""")
        self.assertEqual(column(self.survey(path), "agreement"), ["exact"] * 2)

    def test_ranks_of_an_old_opset(self):
        graph = """(float[n, 6] x) => (int64[] y) {
            s = Shape (x) r = Reshape (x, s) t = Shape (r) k = Constant <value = int64 {0}> () y = Gather (t, k) }"""
        (row,) = self.survey(self.saved(self.model(graph, opset=11)))["gathers"]
        self.assertEqual((row["folds_to"], row["notes"]), ("size", []))

    def test_a_rank_that_only_a_run_tells(self):
        path = self.saved(
            "(float[n, 6, 2] x, int64[1] i) => (float[] y) { s = Squeeze (x) y = Gather (s, i) }"
        )
        (row,) = self.survey(path)["gathers"]
        self.assertEqual((row["type"], row["agreement"]), ("tensor<1x?x?xf32>", "exact"))
        self.assertIn("taken from the run", row["notes"][0])
        self.assertEqual(self.convert_for_the_tools(path, "--shape", "n=1"), ["gather_0"])

    def test_external_data(self):
        path = self.saved(LOOKUPS, save_as_external_data=True, location="weights.bin")
        self.assertEqual(self.survey(path)["totals"]["agree"], 6)
        (self.folder / "weights.bin").unlink()
        self.assert_refused("weights.bin", "survey", path)

    def test_links_as_in_hugging_faces_cache(self):
        path = self.saved(LOOKUPS, save_as_external_data=True, location="weights.bin")
        for name in ("blobs", "elsewhere"):
            (self.folder / name).mkdir()
        path.symlink_to(path.rename(self.folder / "blobs/1"))
        data = self.folder / "weights.bin"
        data.symlink_to(data.rename(self.folder / "blobs/2"))
        self.assertEqual(self.survey(path)["totals"]["agree"], 6)
        data.unlink()
        data.symlink_to((self.folder / "blobs/2").rename(self.folder / "elsewhere/2"))
        self.assert_refused("weights.bin", "survey", path)

    def test_a_quantised_table(self):
        import ml_dtypes

        graph = """(int64[3] i) => (float[] y) {
            y = com.microsoft.GatherBlockQuantized <block_size = 16> (codes, i, scales) }"""
        codes = (np.arange(160).reshape(5, 32) % 15 - 7).astype(ml_dtypes.int4)
        model = self.model(graph, opset=21, codes=codes, scales=TABLE[:5, :2] / 4)
        (row,) = self.survey(self.saved(model))["gathers"]
        self.assertIn("dequantize", row["spelling"])
        self.assertEqual(row["agreement"], "exact")

    def test_strings_are_not_run(self):
        model = self.model(
            "(int64[2] i) => (string[] y) { y = Gather (words, i) }", words=np.array(["a", "b"], object)
        )
        path = self.saved(model)
        self.assertEqual(column(self.survey(path), "agreement"), ["not run"])
        self.assertIn("left out", self.command("convert", path)[1])

    def test_names_stay_text(self):
        model = self.model(LOOKUPS)
        model.graph.node[0].name = 'a"\nfunc.func private @other()\r\x1b[2J é @main'
        path = self.saved(model)
        self.assertEqual(len(self.convert_for_the_tools(path)), 6)
        self.assertNotRegex(self.command("survey", path)[0], "[\r\x1b]")
        self.assertEqual(self.survey(path)["gathers"][0]["name"], model.graph.node[0].name)

    def test_a_model_that_fails(self):
        report = self.survey(self.saved(LOOKUPS), self.given("ids", [[500]]), status=1)
        self.assertIn("out of data bounds", report["failure"])
        self.assertEqual((report["totals"]["not_run"], report["totals"]["fold"]), (6, 3))

    def test_bad_input(self):
        path = self.saved(LOOKUPS)
        self.assert_refused(
            "it has ids, attention_mask, pairs, batch, length", "survey", path, "--shape", "x=2"
        )
        self.assert_refused("named x", "convert", path, "--shape", "x=2")
        self.assert_refused("cannot write", "convert", path, "-o", self.folder / "absent" / "out.mlir")
        for content in (b"", b"no model", path.read_bytes()[:-100]):
            path.write_bytes(content)
            self.assert_refused("is not an ONNX model", "convert", path, "-o", self.folder / "out.mlir")
        self.assertEqual([each.name for each in self.folder.iterdir()], ["model.onnx"])
