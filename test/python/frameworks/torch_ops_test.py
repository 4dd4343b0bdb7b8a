"""The ops on PyTorch's tensors, and as PyTorch's own tools see them."""

import os
import subprocess
import sys
import unittest

import gather
import gather.torch
import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx

torch.manual_seed(0)
IDS, TUPLES, OFFSETS = (
    torch.tensor([[1, 2, 1], [0, 3, 3]]),
    torch.tensor([[1, 2], [1, 2]]),
    torch.tensor([0, 1, 1]),
)
RULE = (False, "error")


def floats(*shape):
    return torch.randn(*shape, dtype=torch.float64, requires_grad=True)


def samples():
    """For each op, its arguments."""
    bag, flat = ("sum", False, *RULE, 3), IDS.flatten()
    grad, table, weights = (floats(*shape).detach() for shape in [(3, 4), (5, 4), (6,)])
    yield "take", (floats(2, 5, 3), IDS, -2, 1, *RULE, None, False)
    yield "take", (floats(5, 4), IDS, 0, 0, *RULE, 1, False)
    yield "elements", (floats(2, 4), IDS, 1, True, "clamp")
    yield "nd", (floats(5, 4, 2), TUPLES, 0, *RULE)
    yield "bag", (floats(5, 4), flat, OFFSETS, floats(6), *bag, False, False)
    yield "bag", (floats(5, 4), IDS, None, None, "max", True, *RULE, None, False, False)
    yield (
        "bag",
        (
            table.half().requires_grad_(),
            flat,
            torch.tensor([0, 6]),
            None,
            "mean",
            True,
            *RULE,
            None,
            True,
            False,
        ),
    )
    yield "take_grad", (floats(2, 3, 4), floats(5, 4), IDS, 0, 0, *RULE, 3, True)
    yield "elements_grad", (floats(2, 3), table, IDS, 1, *RULE, False)
    yield "nd_grad", (floats(2), table, TUPLES, 0, *RULE, False)
    yield "sparse_grad", (grad, table, IDS[0], *RULE, None)
    for op in ("bag_grad", "sparse_bag_grad", "bag_weights_grad"):
        yield op, (grad, table, flat, OFFSETS, weights, *bag)


class Registration(unittest.TestCase):
    def test_opcheck(self):
        for op, arguments in samples():
            with self.subTest(op):
                torch.library.opcheck(getattr(torch.ops.gather, op).default, arguments)
        registered = {
            name[8:] for name in torch._C._dispatch_get_all_op_names() if name.startswith("gather::")
        }
        self.assertEqual({op for op, _ in samples()}, {op for op in registered if not op.endswith("_coo")})

    def test_saved_programs_keep_their_schemas(self):
        rule, bagged = (
            "bool wrap_negative, str out_of_range",
            "Tensor? offsets, Tensor? weights, str reduction",
        )
        for op, rest in {
            "take": f"int axis, int batch_dims, {rule}, int? padding, bool sparse",
            "elements": f"int axis, {rule}",
            "nd": f"int batch_dims, {rule}",
            "bag": f"{bagged}, bool include_last_offset, {rule}, int? padding, bool widen, bool sparse",
        }.items():
            schema = f"gather::{op}(Tensor data, Tensor indices, {rest}) -> Tensor"
            self.assertEqual(str(getattr(torch.ops.gather, op).default._schema), schema)


class Autograd(unittest.TestCase):
    def test_first_and_second_derivatives(self):
        for function, inputs in [
            (lambda x: gather.take(x, IDS, -1, batch_dims=1), [floats(2, 3, 4)]),
            (lambda x: gather.elements(x, IDS - 9 * (IDS == 1), 1, out_of_range="zero"), [floats(2, 4)]),
            (lambda x: gather.nd(x, [[-1], [2]], wrap_negative=True), [floats(3, 2)]),
            (
                lambda g, x: gather.take_grad(g, x, IDS - 1, 1, padding=-1, accumulate=True),
                [floats(2, 2, 3), floats(2, 3)],
            ),
        ]:
            gradcheck(function, inputs)
            gradgradcheck(function, inputs)

    def test_bags(self):
        gradcheck(lambda x, w: gather.bag(x, IDS, weights=w, padding=2), [floats(4, 3), floats(2, 3)])
        for reduction in ("mean", "max"):
            gradcheck(
                lambda x, r=reduction: gather.bag(x, IDS.flatten(), [0, 0, 2, 6], reduction=r), [floats(4, 3)]
            )

    def test_what_would_be_lost_is_refused(self):
        table, lookup = floats(5, 4), gather.compile("func.func @f(%x: tensor<5x4xf64>) { return }")
        self.assertRaisesRegex(ValueError, "requires grad", lookup, table)
        self.assertRaisesRegex(
            ValueError, "requires grad", gather.take, table, IDS[0], out=torch.empty(3, 4).double()
        )
        with forward_ad.dual_level(), self.assertRaisesRegex(NotImplementedError, "forward-mode"):
            gather.take(forward_ad.make_dual(table.detach(), table.detach()), IDS)
        (first,) = torch.autograd.grad(gather.bag(table, IDS).square().sum(), table, create_graph=True)
        self.assertRaisesRegex(NotImplementedError, "gather.bag_grad has no gradient", first.sum().backward)

    def test_autograd_notices_a_write_to_out(self):
        saved = torch.ones(3, 4).double()
        product = (floats(3, 4) * saved).sum()
        gather.take(torch.zeros(5, 4).double(), IDS[0], out=saved)
        self.assertRaisesRegex(RuntimeError, "modified by an inplace operation", product.backward)


class Tensors(unittest.TestCase):
    def test_types_layouts_and_sizes(self):
        values = torch.randn(5, 4)
        lazy = torch.complex(values, values.flip(0)).conj()
        narrow = [values.to(each) for each in (torch.bfloat16, torch.float8_e4m3fn, torch.bool)]
        for table in (*narrow, values.t(), lazy, lazy.imag, torch.randn(4, 0), torch.randn(4, 1 << 17)):
            torch.testing.assert_close(gather.take(table, IDS), table[IDS], rtol=0, atol=0)
        self.assertEqual(gather.take(values.to("meta"), IDS.to("meta")).shape, (2, 3, 4))
        self.assertTrue(torch.equal(gather.take(values, IDS.numpy()), values[IDS]))
        self.assertTrue((gather.take(values.numpy(), IDS) == values[IDS].numpy()).all())

    def test_operands_of_other_kinds(self):
        table, backwards = floats(5, 4), IDS.numpy().astype(">i8")[::-1]
        self.assertTrue(torch.equal(gather.take(table, backwards), table[IDS.flip(0)]))
        self.assertTrue(torch.equal(gather.bag(table, [[2]], weights=[[0.1]]), table[2:3] * 0.1))
        self.assertEqual(gather.take([0.1, 16777217.0], torch.tensor([1, 0])).tolist(), [16777217.0, 0.1])
        with self.assertRaisesRegex(ValueError, "requires grad"):
            gather.bag(table.detach().numpy(), IDS, weights=floats(2, 3))

    def test_errors(self):
        for table in (torch.ones(3, 4), floats(3, 4)):
            for ids in (IDS, IDS.tolist()):
                self.assertRaisesRegex(
                    IndexError, r"indices\[1,1\] = 3 is not in \[0, 3\)", gather.take, table, ids
                )
        self.assertRaisesRegex(
            ValueError, "broadcast", gather.take, torch.ones(4), IDS, out=torch.ones(3).expand(2, 3)
        )
        self.assertRaises(RuntimeError, gather.take, torch.ones(4, 4).to_sparse(), IDS)

    def test_tracers_see_the_op(self):
        def lookup(table, ids):
            return gather.take(table, ids, wrap_negative=True)

        table, other = torch.randn(5, 4), -IDS
        for traced in (
            make_fx(lookup)(table, IDS),
            torch.compile(lookup, backend="aot_eager", fullgraph=True),
            lambda table, ids: torch.vmap(lookup, (None, 0))(table, ids),
        ):
            self.assertTrue(torch.equal(traced(table, other), table[other]))

    def test_pytorchs_own_threads_do_the_work(self):
        script = """if True:
            import os, sys, torch, gather.torch
            torch.set_num_threads(int(sys.argv[1]))
            table, ids = torch.ones(999, 999), torch.arange(999)
            before = len(os.listdir("/proc/self/task"))
            gather.take(table, ids)
            assert len(os.listdir("/proc/self/task")) == before
            gather.set_num_threads(3)
            gather.take(table.numpy(), ids.numpy())
            assert len(os.listdir("/proc/self/task")) == before + 2"""
        for threads in ("1", "4"):
            subprocess.check_call([sys.executable, "-c", script, threads], env=os.environ)


if __name__ == "__main__":
    unittest.main()
