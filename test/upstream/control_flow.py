"""Control flow gives what Python's does, on the back end that is named. Usage: control_flow.py BACKEND."""

import resource
import sys
import unittest
from itertools import product

import numpy as np
from gather_api import GatherError, Module
from helpers import IS_SANITIZED

BACKEND = sys.argv.pop(1)
IS_GPU = BACKEND in ("cuda", "vulkan")
PROGRAM = """!t = tensor<?xi64>
func.func private @hop(%next: !t, %at: !t) -> !t {{
  %hop = gather.take %next[%at] : (!t, !t) -> !t
  return %hop : !t
}}
func.func @main(%next: !t, %start: !t, %n: index) -> ({results}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  {body}
}}"""
NEXT, START = np.array([3, 0, 4, 2, 1, 5]), np.array([0, 5, 2])


def hop(at):
    return f"func.call @hop(%next, {at}) : (!t, !t) -> !t"


def function(body, results="!t"):
    return Module(PROGRAM.format(body=body, results=results)).function(BACKEND)


def scalars(body, count, inputs=2, kind="index"):
    """A function of %a, %b and so on, which gives the first `count` of %r."""
    arguments = ", ".join(f"%{name}: {kind}" for name in "abc"[:inputs])
    results, types = ", ".join(f"%r#{i}" for i in range(count)), ", ".join([kind] * count)
    text = f"func.func @main({arguments}) -> ({types}) {{\n{body}\nreturn {results} : {types}\n}}"
    compiled = Module(text).function(BACKEND)
    return lambda *numbers: [
        int(x) for x in compiled(*(np.array(n, "i1" if kind == "i8" else "i8") for n in numbers))
    ]


class Tensors(unittest.TestCase):
    def expect(self, compiled, meaning, counts=(0, 1, 2, 5)):
        for n in counts:
            found = compiled(NEXT, START, np.array(n))
            self.assertEqual([each.tolist() for each in found], [each.tolist() for each in meaning(n)], n)

    def test_turns_swap_and_share_their_tensors(self):
        body = f"""%r:4 = scf.for %i = %c0 to %n step %c1
            iter_args(%a = %start, %b = %next, %c = %start, %d = %start) -> (!t, !t, !t, !t) {{
          %hop = {hop("%a")}
          %same = tensor.cast %hop : !t to !t
          scf.yield %b, %hop, %same, %hop : !t, !t, !t, !t }}
        return %r#0, %r#1, %r#2, %r#3 : !t, !t, !t, !t"""

        def meaning(n):
            a, b, c, d = START, NEXT, START, START
            for _ in range(n):
                a, b, c, d = b, NEXT[a], NEXT[a], NEXT[a]
            return a, b, c, d

        self.expect(function(body, "!t, !t, !t, !t"), meaning)

    def test_a_tensor_grows_on_some_turns(self):
        body = f"""%r = scf.for %i = %c0 to %n step %c1 iter_args(%all = %start) -> !t {{
          %is_odd = arith.index_cast %i : index to i1
          %more = scf.if %is_odd -> !t {{ scf.yield %all : !t }} else {{
            %hop = {hop("%all")}
            %both = tensor.concat dim(0) %all, %hop : (!t, !t) -> !t
            scf.yield %both : !t }}
          scf.yield %more : !t }}
        return %r : !t"""

        def meaning(n):
            grown = START
            for _ in range(0, n, 2):
                grown = np.concatenate([grown, NEXT[grown]])
            return [grown]

        self.expect(function(body), meaning)

    def test_a_while_loop_tests_an_element(self):
        body = f"""%r:2 = scf.while (%at = %start) : (!t) -> (!t, !t) {{
          %hop = {hop("%at")}
          %first = tensor.extract %hop[%c0] : !t
          %index = arith.index_cast %first : i64 to index
          %goes = arith.cmpi ne, %index, %n : index
          scf.condition(%goes) %at, %hop : !t, !t
        }} do {{ ^bb0(%before: !t, %after: !t): scf.yield %after : !t }}
        return %r#0, %r#1 : !t, !t"""

        def meaning(n):
            at = START
            while NEXT[at][0] != n:
                at = NEXT[at]
            return at, NEXT[at]

        self.expect(function(body, "!t, !t"), meaning, range(5))

    def test_a_switch_gives_an_input_a_constant_or_a_gather(self):
        body = f"""%r = scf.index_switch %n -> !t
          case 5 {{ scf.yield %next : !t }}
          case 1 {{
            %fixed = arith.constant dense<[7, 8]> : tensor<2xi64>
            %cast = tensor.cast %fixed : tensor<2xi64> to !t
            scf.yield %cast : !t }}
          default {{
            %hop = {hop("%start")}
            scf.yield %hop : !t }}
        return %r : !t"""
        self.expect(function(body), lambda n: [{5: NEXT, 1: np.array([7, 8])}.get(n, NEXT[START])])

    @unittest.skipIf(IS_GPU, "a GPU has no tensor.insert")
    def test_a_write_to_what_a_switch_gives_spares_its_source(self):
        text = """!v = tensor<2xi64>
        func.func @main(%given: !v, %n: index) -> (!v, !v, !v) {
          %c0 = arith.constant 0 : index
          %nine = arith.constant 9 : i64
          %fixed = arith.constant dense<[7, 8]> : !v
          %twice = arith.addi %given, %given : !v
          %r = scf.index_switch %n -> !v
            case 4 { scf.yield %given : !v } case -1 { scf.yield %fixed : !v } default { scf.yield %twice : !v }
          %written = tensor.insert %nine into %r[%c0] : !v
          return %written, %fixed, %twice : !v, !v, !v
        }"""
        compiled, given = Module(text).function(BACKEND), np.array([1, 2])
        for n, kept in [(4, 2), (-1, 8), (0, 4)]:
            np.testing.assert_equal(
                [*compiled(given, np.array(n)), given], [[9, kept], [7, 8], [2, 4], [1, 2]]
            )

    def test_an_error_has_the_location_of_the_inner_op(self):
        body = f"""%r = scf.for %i = %c0 to %n step %c1 iter_args(%at = %start) -> !t {{
          %is_early = arith.cmpi ule, %i, %c1 : index
          cf.assert %is_early, "100% of %d turns are used"
          %hop = {hop("%at")}
          scf.yield %hop : !t }}
        return %r : !t"""
        compiled = function(body)
        for table, n, message in [
            (NEXT, 3, "source:11:11: 100% of %d turns are used"),
            (NEXT + 1, 2, "source:3:10: indices[1] = 6 is not in [0, 6)"),
        ]:
            with self.assertRaises(GatherError) as raised:
                compiled(table, START, np.array(n))
            self.assertEqual(str(raised.exception), message)
        self.expect(compiled, lambda _: [NEXT[NEXT[START]]], [2])

    @unittest.skipIf(IS_SANITIZED, "the sanitizer holds on to what is freed")
    def test_a_loop_frees_its_earlier_turns(self):
        """Each turn makes 256 KiB in a branch, and passes it on beside the turn before's."""
        # Either touches its pages. The CUDA test double would be slow to run a kernel over them.
        made = "tensor.empty(%size)" if IS_GPU else "tensor.splat %seven[%size]"
        turn = f"%new = scf.execute_region -> !t {{ %made = {made} : !t\nscf.yield %made : !t }}"
        loops = [
            f"""%r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %start, %b = %next) -> (!t, !t) {{
              {turn}
              scf.yield %b, %new : !t, !t }}""",
            f"""%r:3 = scf.while (%x = %start, %y = %next, %i = %c0) : (!t, !t, index) -> (!t, !t, index) {{
              {turn}
              %goes = arith.cmpi slt, %i, %n : index
              scf.condition(%goes) %y, %new, %i : !t, !t, index
            }} do {{ ^bb0(%a: !t, %b: !t, %j: index):
              %k = arith.addi %j, %c1 : index
              scf.yield %a, %b, %k : !t, !t, index }}""",
        ]
        for loop in loops:
            compiled = function(
                f"%size = arith.constant 32768 : index\n%seven = arith.constant 7 : i64\n{loop}\nreturn %r#0 : !t"
            )
            peaks = []
            # The test double frees a few hundred turns late.
            for n in (300, 1500):
                self.assertEqual(compiled(NEXT, START, np.array(n))[0].shape, (32768,))
                peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)
            self.assertLess(peaks[1] - peaks[0], 100, "MiB")

    @unittest.skipUnless(IS_GPU, "the others take it")
    def test_a_gpu_needs_ranks(self):
        body = """%any = tensor.cast %start : !t to tensor<*xi64>
        %r = scf.execute_region -> tensor<*xi64> { scf.yield %any : tensor<*xi64> }
        return %r : tensor<*xi64>"""
        with self.assertRaisesRegex(GatherError, r"^source:10:\d+: .*unranked"):
            function(body, "tensor<*xi64>")


@unittest.skipIf(IS_GPU, "scalar code runs on the host")
class Scalars(unittest.TestCase):
    def test_counters(self):
        for flag, read in [("", lambda x: x), ("unsigned", lambda x: x % 256)]:
            body = f"""%one = arith.constant 1 : i8
            %r:2 = scf.for {flag} %i = %a to %b step %c iter_args(%count = %one, %last = %one) -> (i8, i8) : i8 {{
              %more = arith.addi %count, %one : i8
              scf.yield %more, %i : i8, i8 }}"""
            compiled = scalars(body, 2, 3, "i8")
            for given in [(0, 9, 4), (-100, 20, 50), (20, -100, 50), (5, 5, 1), (-9, -3, 2)]:
                turns = range(*map(read, given))
                count, last = compiled(*given)
                self.assertEqual(
                    (count - 1, read(last)), (len(turns), turns[-1] if turns else 1), (flag, given)
                )

    def test_affine_arithmetic(self):
        expressions = ["i floordiv j", "i ceildiv j", "i mod j", "i * 3 - j"]
        for k, expression in enumerate(expressions):
            compiled = scalars(f"%r:1 = affine.apply affine_map<(i)[j] -> ({expression})>(%a)[%b]", 1)
            for i, j in product(range(-7, 8), (1, 2, 3)):
                self.assertEqual(
                    compiled(i, j), [[i // j, -(-i // j), i % j, i * 3 - j][k]], (expression, i, j)
                )

    def test_linear_indices(self):
        for basis in ("(%b, 4)", "(9, %b, 4)"):
            split = scalars(f"%r:3 = affine.delinearize_index %a into {basis} : index, index, index", 3)
            join = scalars(f"%r:1 = affine.linearize_index [%a, %c, %c] by {basis} : index", 1, 3)
            for i in (0, 7, 29, -1, -13):
                self.assertEqual(split(i, 3), [i // 12, i // 4 % 3, i % 4])
                self.assertEqual(join(i, 3, 2), [i * 12 + 10])

    def test_index_comparisons(self):
        meanings = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
        orders = {"==": [0], "!=": [-1, 1], "<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1]}
        for name, sign in [("eq", ""), ("ne", ""), *product(list(meanings)[2:], "su")]:
            compiled = scalars(
                f"%c = index.cmp {sign}{name}(%a, %b)\n%r:1 = arith.index_castui %c : i1 to index", 1
            )
            for pair in product((-1, 0, 1), repeat=2):
                a, b = (x % 2**64 if sign == "u" else x for x in pair)
                self.assertEqual(compiled(*pair), [(a > b) - (a < b) in orders[meanings[name]]], (sign, name))

    def test_parallel_turns_run_in_row_major_order(self):
        body = """%c1 = arith.constant 1 : index
        %c2 = arith.constant 2 : index
        %r:1 = scf.parallel (%i, %j) = (%c1, %c1) to (%a, %b) step (%c1, %c2) init (%c2) -> index {
          %code = affine.apply affine_map<(i, j) -> (i * 7 + j)>(%i, %j)
          scf.reduce(%code : index) { ^bb0(%x: index, %y: index):
            %z = affine.apply affine_map<(x, y) -> (x * 3 + y)>(%x, %y)
            scf.reduce.return %z : index } }"""
        compiled = scalars(body, 1)
        for a, b in [(4, 6), (1, 6), (3, 0)]:
            expected = 2
            for i, j in product(range(1, a), range(1, b, 2)):
                expected = expected * 3 + i * 7 + j
            self.assertEqual(compiled(a, b), [expected])

    def test_affine_reductions(self):
        """Of -2, 1 and 4, and of nothing."""
        kinds = {"addi": (3, 0), "muli": (-8, 1), "andi": (0, -1), "ori": (-1, 0)}
        kinds |= {"addf": (3, 0), "mulf": (-8, 1), "maximumf": (4, -np.inf), "minimumf": (-2, np.inf)}
        for kind, expected in kinds.items():
            element, term = ("f32", "%x") if kind.endswith("f") else ("i32", "%k")
            text = f"""func.func @main(%n: index) -> {element} {{
              %r = affine.parallel (%i) = (max(-9, -2)) to (min(symbol(%n), 5)) step (3) reduce ("{kind}") -> {element} {{
                %k = arith.index_cast %i : index to i32
                %x = arith.sitofp %k : i32 to f32
                affine.yield {term} : {element} }}
              return %r : {element}
            }}"""
            compiled = Module(text).function(BACKEND)
            self.assertEqual(tuple(compiled(np.array(n))[0] for n in (9, -2)), expected, kind)


unittest.main()
