"""gather.torch's modules and back end, beside PyTorch's own."""

import copy
import doctest
import io
import pickle
import subprocess
import sys
import tempfile
import unittest
from itertools import product

import gather.torch
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

torch.manual_seed(0)
IDS, OFFSETS = torch.randint(10, (4, 6)), torch.tensor([0, 0, 5, 20])


def outcome(module, *inputs, run=None):
    """The result, and the gradient of each parameter and input that has one."""
    result = (run or module)(*inputs)
    sources = [*module.parameters(), *(each for each in inputs if each is not None and each.requires_grad)]
    grad = (torch.arange(result.numel()) % 5).reshape(result.shape).to(result.dtype)
    gradients = torch.autograd.grad(result, sources, grad)
    return result, [each.is_sparse for each in gradients], [each.to_dense() for each in gradients]


class Modules(unittest.TestCase):
    def compare(self, name, inputs, **arguments):
        theirs, ours = (getattr(library, name)(10, 8, **arguments) for library in (nn, gather.torch))
        ours.load_state_dict(theirs.state_dict())
        with self.subTest(name, **arguments):
            assert_close(outcome(ours, *inputs), outcome(theirs, *inputs))
            self.assertEqual(repr(ours), repr(theirs))

    def test_embedding(self):
        for padding_idx, sparse, ids in product((None, -3), (False, True), (IDS, IDS[0].int(), IDS[:0])):
            self.compare("Embedding", [ids], padding_idx=padding_idx, sparse=sparse)
        self.compare("Embedding", [IDS[0, 0]], dtype=torch.bfloat16)

    def test_embedding_bag(self):
        flat, weights = IDS.flatten(), torch.randn(24, requires_grad=True)
        for mode, padding_idx, sparse in product(("sum", "mean", "max"), (None, 7), (False, True)):
            if mode != "max" or not sparse:
                options = {"mode": mode, "padding_idx": padding_idx, "sparse": sparse}
                self.compare("EmbeddingBag", [IDS], **options)
                self.compare("EmbeddingBag", [flat, OFFSETS, weights if mode == "sum" else None], **options)
        self.compare("EmbeddingBag", [flat.int(), torch.tensor([0, 24]).int()], include_last_offset=True)
        self.compare("EmbeddingBag", [flat[:0], OFFSETS[:2]])

    def test_optimisers_take_the_sparse_gradient(self):
        for optimiser in (torch.optim.SGD, torch.optim.SparseAdam, torch.optim.Adagrad):
            theirs = nn.EmbeddingBag(10, 8, sparse=True)
            ours = gather.torch.swap(copy.deepcopy(theirs))
            for module in (ours, theirs):
                stepper = optimiser(module.parameters(), lr=0.1)
                for _ in range(2):
                    module(IDS).square().sum().backward()
                    stepper.step()
            assert_close(ours.weight, theirs.weight)

    def test_the_table_may_change_before_the_backward_pass(self):
        module = gather.torch.EmbeddingBag(10, 8)
        loss = module(IDS).sum()
        nn.init.zeros_(module.weight)
        loss.backward()
        assert_close(module.weight.grad.sum(), torch.tensor(32.0))

    def test_what_we_lack_is_refused_by_name(self):
        for (name, value), kind in product(
            [("max_norm", 1.0), ("scale_grad_by_freq", True)], ("Embedding", "EmbeddingBag")
        ):
            self.assertRaisesRegex(ValueError, name, getattr(gather.torch, kind), 10, 8, **{name: value})
            model = nn.Sequential(nn.Embedding(2, 2), getattr(nn, kind)(10, 8, **{name: value}))
            self.assertRaisesRegex(ValueError, f"^1: .*{name}", gather.torch.swap, model)
            self.assertIs(type(model[0]), nn.Embedding)
        self.assertRaisesRegex(TypeError, "int32 or int64", gather.torch.Embedding(10, 8), IDS.float())
        self.assertRaisesRegex(
            IndexError, r"= -1 is not in \[0, 10\)", gather.torch.Embedding(10, 8), IDS * 0 - 1
        )

    def test_swap_keeps_tied_weights(self):
        model = nn.Sequential(nn.Embedding(10, 8), nn.Linear(8, 10))
        model[1].weight = model[0].weight
        expected = outcome(model, IDS)
        model = pickle.loads(pickle.dumps(gather.torch.swap(model)))
        self.assertIs(type(model[0]), gather.torch.Embedding)
        assert_close(outcome(model, IDS), expected)

    def test_export(self):
        for module, inputs in [
            (nn.Embedding(10, 8), (IDS,)),
            (nn.EmbeddingBag(10, 8), (IDS.flatten(), OFFSETS)),
        ]:
            for strict in (False, True):
                sizes = [{0: torch.export.Dim.DYNAMIC} for _ in inputs]
                ours, file = gather.torch.swap(copy.deepcopy(module)), io.BytesIO()
                torch.export.save(
                    torch.export.export(ours, inputs, dynamic_shapes=sizes, strict=strict), file
                )
                program = torch.export.load(io.BytesIO(file.getvalue()))
                self.assertIn("torch.ops.gather.", program.graph_module.code)
                fewer = [each[:-1] for each in inputs]
                assert_close(program.module()(*fewer), module(*fewer))

    def test_a_survey_loads_a_program_that_has_our_ops(self):
        with tempfile.NamedTemporaryFile(suffix=".pt2") as file:
            torch.export.save(torch.export.export(gather.torch.Embedding(10, 8), (IDS,)), file.name)
            report = subprocess.check_output([sys.executable, "-m", "gather", "survey", file.name], text=True)
        self.assertIn("gather.take", report)

    def test_a_full_graph(self):
        for module in (nn.Embedding(10, 8, padding_idx=1), nn.EmbeddingBag(10, 8, sparse=True)):
            ours = gather.torch.swap(copy.deepcopy(module))
            compiled = torch.compile(ours, fullgraph=True, dynamic=True)
            assert_close(outcome(ours, IDS, run=compiled), outcome(module, IDS))

    def test_docstrings(self):
        for name in gather.torch.__all__:
            names = {"gather": gather, "torch": torch}
            (found,) = doctest.DocTestFinder(recurse=False).find(getattr(gather.torch, name), globs=names)
            self.assertEqual(doctest.DocTestRunner().run(found).failed, 0)
            self.assertTrue(found.examples)


class Lookups(nn.Module):
    def __init__(self, lookup):
        super().__init__()
        self.table, self.lookup = nn.Parameter(torch.randn(10, 10, 3)), lookup

    def forward(self, ids):
        return self.lookup(self.table, ids) * 2


class Backend(unittest.TestCase):
    def compare(self, model, verdict, ids=IDS, **options):
        """Gives the names of the ops that ran."""
        torch.compiler.reset()
        compiled = torch.compile(model, backend="gather", fullgraph=True, **options)
        with self.assertLogs("gather.torch") as logs:
            assert_close(outcome(model, ids, run=compiled), outcome(model, ids))
        self.assertIn(verdict, logs.output[0])
        with torch.profiler.profile() as profile:
            outcome(model, ids, run=compiled)
        return {event.name for event in profile.events()}

    def test_lookups_and_their_gradients_are_sent(self):
        for lookup in [
            lambda x, i: functional.embedding(i, x[0], padding_idx=-1),
            lambda x, i: torch.embedding(x[0], i),
            lambda x, i: functional.embedding_bag(i, x[0], mode="max"),
            lambda x, i: x.index_select(1, i[0]),
            lambda x, i: torch.index_select(x, dim=-2, index=i[0, 0]),
            lambda x, i: x[0].gather(0, i[:, :2]),
            lambda x, i: x[i - 5],
            lambda x, i: x[:, i],
            lambda x, i: x[..., i % 3],
            lambda x, i: x[i, -i[0]],
        ]:
            for dynamic in (False, True):
                ran = self.compare(Lookups(lookup), "is sent to gather", dynamic=dynamic)
                self.assertEqual([name for name in ran if any(word in name for word in THEIR_OPS)], [])

    def test_the_rest_is_left(self):
        for reason, lookup in {
            "scale_grad_by_freq": lambda x, i: functional.embedding(i, x[0], scale_grad_by_freq=True),
            "int32 or int64": lambda x, i: x[1:, i],
            "must come first": lambda x, i: x[i, :, i % 3],
            "not contiguous": lambda x, i: x.transpose(1, 2)[i],
        }.items():
            self.compare(Lookups(lookup), reason)

    def test_with_inductor(self):
        ran = self.compare(nn.EmbeddingBag(10, 8, sparse=True), "is sent", options={"rest": "inductor"})
        self.assertLessEqual({"gather::bag", "gather::sparse_bag_grad_coo"}, ran)
        ran = self.compare(nn.EmbeddingBag(10, 8, sparse=True), "is sent", mode="reduce-overhead")
        self.assertIn("gather::bag", ran)
        with self.assertRaisesRegex(RuntimeError, "one option is rest"):
            torch.compile(lambda x: x + 1, backend="gather", options={"rest": "x"})(IDS)


THEIR_OPS = (
    "aten::embedding",
    "aten::_embedding",
    "aten::index",
    "aten::_index",
    "aten::gather",
    "aten::scatter",
)

if __name__ == "__main__":
    unittest.main()
