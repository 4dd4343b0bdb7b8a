# RUN: %python %s
"""Text that nests too deep for MLIR's parser is refused, and all that is allowed fits the stack."""

import unittest

from helpers import tool

LIMIT = 1000


def branches(depth):
    opening = "".join(f"%{i} = scf.if %c -> f32 {{\n" for i in range(depth))
    closing = "".join(
        f"}} else {{ scf.yield %x : f32 }}\nscf.yield %{i} : f32\n" for i in range(depth - 1, 0, -1)
    )
    return (
        f"func.func @main(%c: i1, %x: f32) -> f32 {{\n{opening}scf.yield %x : f32\n{closing}"
        "} else { scf.yield %x : f32 }\nreturn %0 : f32\n}"
    )


def attribute(value):
    return f"func.func @main() attributes {{a = {value}}} {{ return }}"


class Nesting(unittest.TestCase):
    def test_past_the_limit(self):
        many = 100_000
        for text in [
            branches(LIMIT),
            "module {" * many,
            attribute("[" * many),
            attribute("tuple<" * many),
            attribute("tuple<() -> " * many),
            attribute('["\\"]", // ]\n' * many),
            attribute("affine_map<(d) -> " + "(" * many),
        ]:
            for command in (["gather-run", "-"], ["gather-opt"]):
                said = tool(*command, given=text, status=1)
                self.assertRegex(said, rf"<stdin>:\d+:\d+: brackets nest deeper than the limit of {LIMIT}\n")

    def test_at_the_limit(self):
        self.assertIn("result 0", tool("gather-run", "-", given=branches(LIMIT - 1)))
        self.assertIn("scf.if", tool("gather-opt", given=branches(LIMIT - 1)))

    def test_what_only_looks_deep(self):
        conditions = ", ".join(["affine_set<(d) : (d <= 9, d >= 0)>"] * 2 * LIMIT)
        for value in [f"[{conditions}]", '"' + "(" * 2 * LIMIT + '"', "1 // " + "{" * 2 * LIMIT + "\n"]:
            self.assertIn("@main", tool("gather-opt", given=attribute(value)))


unittest.main()
