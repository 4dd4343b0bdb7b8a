"""The part of survey_test.py that reads PyTorch's programs, as it saves them and as torch-mlir prints them."""

import dataclasses

import numpy as np
from survey_support import CommandTest, column, needs


def lookups():
    """A model, its arguments and its dynamic shapes."""
    import torch

    class Lookups(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.words, self.bags = torch.nn.Embedding(50, 4), torch.nn.EmbeddingBag(30, 4, mode="sum")
            self.register_buffer("chosen", torch.tensor([3, 1, 2]))

        def forward(self, ids, flat, offsets):
            rows = self.words(ids).relu()
            picked = rows.gather(1, (ids % 2)[..., None])
            return (
                self.bags(flat, offsets),
                picked,
                rows[:, ids[0] % 3],
                self.words.weight.index_select(0, self.chosen),
            )

    arguments = torch.tensor([[1, 2, 3], [4, 5, 6]]), torch.arange(10), torch.tensor([0, 4])
    return Lookups(), arguments, ({0: torch.export.Dim("batch", max=64)}, None, None)


SPELLINGS = ["take", "elements axis(1)", "bag sum", "take axis(1) wrap_negative", "take"]


@needs("torch")
class TorchExport(CommandTest):
    def saved(self, model, arguments, shapes=None, keywords=None):
        import torch

        if not isinstance(model, torch.nn.Module):
            model, function = torch.nn.Module(), model
            model.forward = function
        program = torch.export.export(model, arguments, keywords, dynamic_shapes=shapes)
        torch.export.save(program, self.folder / "model.pt2")
        return self.folder / "model.pt2"

    def test_lookups(self):
        path = self.saved(*lookups())
        report = self.survey(path, "--shape", "ids=7x3")
        self.assertEqual(column(report, "spelling"), SPELLINGS)
        self.assertEqual(column(report, "folds_to"), [None] * 4 + ["constant"])
        self.assertEqual(report["totals"]["agree"], 5)
        first = report["gathers"][0]
        self.assertEqual(first["type"], "tensor<?x3x4xf32, #gather.bounds<[0, 64], ?, ?>>")
        self.assertEqual((first["name"], first["shape"]), ("words:embedding", [7, 3, 4]))
        self.assertEqual([each["origin"] for each in report["inputs"]][1:], ["the saved example"] * 2)
        self.assertEqual(len(self.convert_for_the_tools(path)), 5)
        self.assertIn("PyTorch cannot run", self.survey(path, "--shape", "ids=65x3", status=1)["failure"])

    def test_branches_and_what_is_left(self):
        import torch

        def forward(x, ids, *, scale):
            either = torch.cond(x.sum() > 0, lambda x, i: x[i], lambda x, i: x.index_select(0, i), (x, ids))
            return either * scale, x[x > 0], torch.take(x, ids)

        path = self.saved(forward, (torch.ones(5, 2), torch.tensor([4, 0])), keywords={"scale": 3})
        report = self.survey(path)
        self.assertEqual(column(report, "spelling"), [None, None, "take wrap_negative", "take"])
        self.assertEqual(column(report, "agreement"), ["not run", "not run", "exact", "not run"])
        for reason, words in zip(column(report, "reason"), ("mask", "no rule", "", "branch"), strict=True):
            self.assertIn(words, reason or "")
        self.assertEqual(self.convert_for_the_tools(path), ["gather_2", "gather_3"])

    @needs("ml_dtypes")
    def test_operands_that_are_later_overwritten(self):
        import torch

        def forward(x, ids):
            table = x.t().clone()
            rows = table.index_select(0, ids)
            return rows.add_(1), table.mul_(3)

        path = self.saved(forward, (torch.rand(3, 6, dtype=torch.bfloat16), torch.tensor([4, 0])))
        (row,) = self.survey(path)["gathers"]
        self.assertEqual((row["type"], row["agreement"]), ("tensor<2x3xbf16>", "exact"))

    def test_a_difference(self):
        """Our `max` gives a NaN of any row, and PyTorch's only one of the first."""
        import torch

        def forward(table, ids):
            return torch.nn.functional.embedding_bag(ids, table, mode="max")

        path = self.saved(forward, (torch.ones(2, 1), torch.tensor([[0, 1]])))
        (row,) = self.survey(path, self.given("table", [[1], [np.nan]]), status=3)["gathers"]
        self.assertEqual(row["reason"], "at [0, 0] we give nan, and the framework 1.0")

    def test_results_in_a_class_that_we_lack(self):
        import torch

        @dataclasses.dataclass
        class Output:
            rows: torch.Tensor

        torch.export.register_dataclass(Output, serialized_type_name="own.Output")
        path = self.saved(lambda x, ids: Output(x[ids]), (torch.ones(5, 2), torch.tensor([4, 0])))
        del torch.utils._pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE["own.Output"]
        self.assertEqual(self.survey(path)["totals"]["agree"], 1)

    def test_a_checkpoint_is_no_program(self):
        import torch

        torch.save({"weight": torch.ones(2)}, self.folder / "weights.pt")
        self.assert_refused("as a saved torch.export program", "survey", self.folder / "weights.pt")


@needs("torch", "torch_mlir")
class TorchMlir(CommandTest):
    def test_each_form(self):
        from torch_mlir import fx

        model, arguments, shapes = lookups()
        module = fx.export_and_import(model, *arguments, dynamic_shapes=shapes).operation
        path = self.folder / "model.mlir"
        with path.with_suffix(".mlirbc").open("wb") as file:
            module.write_bytecode(file)
        path.write_text(module.get_asm())
        path.with_suffix(".generic").write_text(module.get_asm(print_generic_op_form=True))
        for suffix in (".mlir", ".generic", ".mlirbc"):
            report = self.survey(path.with_suffix(suffix), "--shape", "arg0=5x3")
            self.assertEqual(column(report, "spelling"), SPELLINGS)
            self.assertEqual((report["totals"]["agree"], report["totals"]["fold"]), (5, 1))
        self.assertEqual(len(self.convert_for_the_tools(path)), 5)

    def test_ops_that_pytorch_lacks(self):
        path = self.folder / "model.mlir"
        path.write_text("""
            func.func @main(%x: !torch.vtensor<[?,4],f32>, %i: !torch.vtensor<[2],si64>) -> !torch.vtensor<[2,4],f32> {
              %r = torch.operator "onnx.Gather"(%x, %i) {torch.onnx.axis = 0 : si64}
                  : (!torch.vtensor<[?,4],f32>, !torch.vtensor<[2],si64>) -> !torch.vtensor<[2,4],f32>
              return %r : !torch.vtensor<[2,4],f32>
            }""")
        (row,) = self.survey(path)["gathers"]
        self.assertEqual((row["spelling"], row["agreement"]), ("take wrap_negative", "not run"))
        path.write_text(path.read_text()[:-40])
        self.assert_refused("torch-mlir cannot parse", "survey", path)
