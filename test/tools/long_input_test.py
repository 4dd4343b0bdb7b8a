# RUN: %python %s
"""Long chains and names neither overflow a small stack nor take exponential time or needless memory."""

import resource
import unittest

from helpers import IS_SANITIZED, tool

CAPS = [(resource.RLIMIT_CPU, 60), (resource.RLIMIT_STACK, 1 << 20)]
LENGTH = 10000
VECTOR = "tensor<?xf32>"
LINKS = {
    "concat": f"tensor.concat dim(0) {{0}}, %none : ({VECTOR}, {VECTOR}) -> {VECTOR}",
    "doubling": f"tensor.concat dim(0) {{0}}, {{0}} : ({VECTOR}, {VECTOR}) -> {VECTOR}",
    "cast": f"tensor.cast {{0}} : {VECTOR} to {VECTOR}",
}
PASSES = ["--gather-infer-shapes", "--gather-differentiate", "--gather-fuse", "--gather-fold"]


def chain(link, length=LENGTH):
    """The first entry of a list, after that has been through the links."""
    links = "\n".join(f"%v{k + 1} = {link.format(f'%v{k}')}" for k in range(length))
    return f"""func.func @main(%x: tensor<f32>) -> tensor<f32> {{
      %scalar = tensor.extract %x[] : tensor<f32>
      %zero = arith.constant 0 : index
      %none = tensor.empty(%zero) : {VECTOR}
      %list = tensor.from_elements %scalar : tensor<1xf32>
      %v0 = tensor.cast %list : tensor<1xf32> to {VECTOR}
      {links}
      %at = arith.constant dense<0> : tensor<i64>
      %first = gather.take %v{length}[%at] : ({VECTOR}, tensor<i64>) -> tensor<f32>
      return %first : tensor<f32>
    }}"""


class LongInput(unittest.TestCase):
    def test_chains(self):
        for name, link in LINKS.items():
            with self.subTest(name):
                self.assertIn("@main_grad", tool("gather-opt", *PASSES, given=chain(link), limits=CAPS))

    def test_a_short_chain_still_folds(self):
        self.assertNotIn("gather.take", tool("gather-opt", "--gather-fold", given=chain(LINKS["concat"], 50)))

    def test_identity_indices_beside_a_huge_dimension(self):
        data = f"tensor<1x{1 << 50}x2xi8>"
        text = f"""func.func @main(%d: {data}) -> {data} {{
          %i = arith.constant dense<[[0, 1]]> : tensor<1x2xi8>
          %0 = gather.take %d[%i] axis(2) batch_dims(1) : ({data}, tensor<1x2xi8>) -> {data}
          return %0 : {data}
        }}"""
        self.assertIn("return %arg0", tool("gather-opt", "--gather-fold", given=text, limits=CAPS))

    def test_names(self):
        name = "%s" * 2000
        text = f'func.func @"{name}"(%x: {VECTOR}) -> {VECTOR} {{ return %x : {VECTOR} }}'
        self.assertIn(f'@"{name}_grad"', tool("gather-opt", "--gather-differentiate", given=text))
        recursive = f'func.func @"\\00{name}"() {{ call @"\\00{name}"() : () -> ()\nreturn }}'
        said = tool("gather-opt", "--gather-differentiate", given=recursive, status=1)
        self.assertRegex(said, r"@\\00(%s)+%?\.\.\. calls itself")

    @unittest.skipIf(IS_SANITIZED, "a sanitizer maps more than any cap")
    def test_the_reference_frees_what_is_dead(self):
        table, open_table = "tensor<2x2000000xf64>", "tensor<?x?xf64>"
        links = "\n".join(
            f"%open{k} = tensor.cast %v{k} : {table} to {open_table}\n"
            f"%v{k + 1} = gather.take %open{k}[%swap] : ({open_table}, tensor<2xi8>) -> {table}"
            for k in range(40)
        )
        text = f"""func.func @main() -> f64 {{
          %swap = arith.constant dense<[1, 0]> : tensor<2xi8>
          %zero = arith.constant 0 : index
          %v0 = tensor.empty() : {table}
          {links}
          %first = tensor.extract %v40[%zero, %zero] : {table}
          return %first : f64
        }}"""
        caps = [(resource.RLIMIT_DATA, 500 << 20)]
        self.assertIn("f64", tool("gather-run", "-", "--backend", "reference", given=text, limits=caps))


unittest.main()
