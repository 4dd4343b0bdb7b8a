"""Runs the table's ops that are not arithmetic, for each element type.

A program takes two 2x3 tensors, a scalar, and the indices 1 and 2, and gives %r. It may have a twin that
means the same in plainer ops, which checks the reference too.
"""

import argparse
import re
import sys
from itertools import product

import numpy as np
from edges import ALL, NAMED
from gather_api import GatherError, Module
from table import TABLE

ROW = "tensor.extract_slice {}[{}, 0] [1, 3] [1, 1] : !m to !row"
GENERIC = 'linalg.generic {{indexing_maps = [{}], iterator_types = ["parallel", "parallel"]}}'
SAME, SWAPPED = "affine_map<(i, j) -> (i, j)>", "affine_map<(i, j) -> (1 - i, j)>"
SWAP = f"""%first = {ROW.format("%a", 0)}
  %second = {ROW.format("%a", 1)}
  %r = tensor.concat dim(0) %second, %first : (!row, !row) -> !m"""
COPY = "%r = tensor.cast %a : !m to !m"
OTHER = "%r = tensor.cast %b : !m to !m"
BITCAST = (
    "!m",
    """%bits = tensor.bitcast %a : !m to tensor<2x3xui32>
      %r = tensor.bitcast %bits : tensor<2x3xui32> to !m""",
    COPY,
)
CODES = "tensor<{}x3x!quant.uniform<i8:f32, 0.5:3>>"
STORAGE_CAST = (
    "!m",
    f"""%codes = quant.scast %a : !m to {CODES.format(2)}
      %low = tensor.extract_slice %codes[1, 0] [1, 3] [1, 1] : {CODES.format(2)} to {CODES.format(1)}
      %first = quant.scast %low : {CODES.format(1)} to !row
      %second = {ROW.format("%a", 0)}
      %r = tensor.concat dim(0) %first, %second : (!row, !row) -> !m""",
    SWAP,
)


def choosing(condition):
    return f"""{condition}
      %r = scf.if %yes -> !m {{ scf.yield %a : !m }} else {{ scf.yield %b : !m }}"""


def finding(two):
    """`two` computes %k, which must be 2."""
    return choosing(f"{two}\n%yes = arith.cmpi eq, %k, %two : index")


def taking_turns(loop):
    return loop.format(
        f"""%upper = {ROW.format("%m", 0)}
        %lower = {ROW.format("%m", 1)}
        %next = tensor.concat dim(0) %lower, %upper : (!row, !row) -> !m"""
    )


# The result's type, the program, and perhaps its twin.
PROGRAMS = [
    ("tensor<?x3x!e>", "%r = tensor.cast %a : !m to tensor<?x3x!e>"),
    (
        "tensor<?x?x!e>",
        """%d = tensor.dim %a, %one : !m
      %k = tensor.rank %a : !m
      %r = tensor.splat %s[%d, %k] : tensor<?x?x!e>""",
    ),
    (
        "!m",
        """%empty = tensor.empty() : !m
      %x = tensor.extract %a[%one, %two] : !m
      %row = tensor.from_elements %x, %s, %x : !row
      %r = tensor.insert_slice %row into %empty[%one, 0] [1, 3] [1, 1] : !row into !m""",
    ),
    (
        "!m",
        """%flat = tensor.collapse_shape %a [[0, 1]] : !m into tensor<6x!e>
      %tall = tensor.expand_shape %flat [[0, 1]] output_shape [3, 2] : tensor<6x!e> into tensor<3x2x!e>
      %shape = shape.shape_of %b : !m -> tensor<2xindex>
      %r = tensor.reshape %tall(%shape) : (tensor<3x2x!e>, tensor<2xindex>) -> !m""",
    ),
    ("!m", SWAP),
    ("!m", "%r = tensor.insert %s into %a[%one, %two] : !m"),
    (
        "tensor<3x2x!e>",
        """%empty = tensor.empty() : tensor<3x2x!e>
      %r = linalg.transpose ins(%a : !m) outs(%empty : tensor<3x2x!e>) permutation = [1, 0]""",
    ),
    (
        "tensor<2x2x3x!e>",
        """%empty = tensor.empty() : tensor<2x2x3x!e>
      %r = linalg.broadcast ins(%a : !m) outs(%empty : tensor<2x2x3x!e>) dimensions = [1]""",
    ),
    ("!m", "%r = linalg.fill ins(%s : !e) outs(%a : !m) -> !m"),
    ("!m", f"%r = {GENERIC.format(SAME)} outs(%a : !m) {{ ^bb0(%x: !e): linalg.yield %s : !e }} -> !m"),
    (
        "!m",
        f"""%r = {GENERIC.format(f"{SWAPPED}, {SAME}")} ins(%a : !m) outs(%b : !m) {{
      ^bb0(%x: !e, %y: !e): linalg.yield %x : !e }} -> !m""",
        SWAP,
    ),
    (
        "!m",
        f"""%r = {GENERIC.format(SAME)} outs(%b : !m) {{
      ^bb0(%x: !e):
        %i = linalg.index 0 : index
        %j = linalg.index 1 : index
        %y = tensor.extract %a[%i, %j] : !m
        linalg.yield %y : !e }} -> !m""",
        COPY,
    ),
    (
        "!m",
        """%r = tensor.generate { ^bb0(%i: index, %j: index):
      %x = tensor.extract %a[%i, %j] : !m
      tensor.yield %x : !e } : !m""",
        COPY,
    ),
    (
        "tensor<?x3x!e>",
        """%r = tensor.pad %a low[%one, 0] high[0, 0] { ^bb0(%i: index, %j: index):
      tensor.yield %s : !e } : !m to tensor<?x3x!e>""",
        """%top = tensor.splat %s : !row
      %r = tensor.concat dim(0) %top, %a : (!row, !m) -> tensor<?x3x!e>""",
    ),
    (
        "!m",
        f"""%r = scf.forall (%i) in (%two) shared_outs(%out = %b) -> !m {{
      %row = {ROW.format("%a", "%i")}
      %j = arith.subi %one, %i : index
      scf.forall.in_parallel {{ tensor.parallel_insert_slice %row into %out[%j, 0] [1, 3] [1, 1] : !row into !m }}
    }}""",
        SWAP,
    ),
    (
        "!m",
        taking_turns("""%four = index.constant 4
      %r = scf.for %i = %one to %four step %one iter_args(%m = %a) -> !m {{ {} scf.yield %next : !m }}"""),
        SWAP,
    ),
    (
        "!m",
        taking_turns("%r = affine.for %i = 0 to 3 iter_args(%m = %a) -> !m {{ {} affine.yield %next : !m }}"),
        SWAP,
    ),
    (
        "!m",
        taking_turns("""%r, %end = scf.while (%t = %a, %i = %one) : (!m, index) -> (!m, index) {{
        %goes = index.cmp slt(%i, %two)
        scf.condition(%goes) %t, %i : !m, index
      }} do {{ ^bb0(%m: !m, %j: index): {} scf.yield %next, %two : !m, index }}"""),
        SWAP,
    ),
    ("!m", choosing("%yes = index.bool.constant false"), OTHER),
    (
        "!m",
        "%r = scf.index_switch %two -> !m case 2 { scf.yield %a : !m } default { scf.yield %b : !m }",
        COPY,
    ),
    ("!m", "%r = scf.execute_region -> !m { scf.yield %b : !m }", OTHER),
    (
        "!m",
        """%r = affine.if affine_set<(i) : (i - 2 == 0)>(%two) -> !m { affine.yield %a : !m }
      else { affine.yield %b : !m }""",
        COPY,
    ),
]
# These hold no element, so one type serves.
FINDING_TWO = [
    """%less = index.cmp ult(%one, %two)
      cf.assert %less, "never"
      %k = index.constant 2""",
    "%bits = index.sizeof\n %k = affine.apply affine_map<(i) -> (i floordiv 32)>(%bits)",
    "%k = affine.min affine_map<(i, j) -> (i + 4, j)>(%one, %two)",
    "%k = affine.max affine_map<(i, j) -> (i, j)>(%one, %two)",
    "%zero = index.constant 0\n %k = affine.linearize_index [%one, %zero] by (%two) : index",
    "%seven = index.constant 7\n %k, %rest = affine.delinearize_index %seven into (3) : index, index",
    """%unit = arith.constant 1 : i32
      %count = affine.parallel (%i) = (0) to (2) reduce ("addi") -> i32 { affine.yield %unit : i32 }
      %k = arith.index_cast %count : i32 to index""",
    """%k = scf.parallel (%i) = (%one) to (%two) step (%one) init (%one) -> index {
      scf.reduce(%i : index) { ^bb0(%x: index, %y: index):
        %sum = arith.addi %x, %y : index
        scf.reduce.return %sum : index } }""",
]


# Scalar code, whatever the back end.
ON_THE_HOST = {
    name for name in TABLE if re.match(r"index|cf|affine\.(?!for|if|yield)|scf\.(parallel|reduce)", name)
}
SOFTMAX = ("!m", "%r = linalg.softmax dimension(1) ins(%a : !m) outs(%b : !m) -> !m")


def source(element, result, body):
    return f"""!e = {element.name}
!m = tensor<2x3x!e>
!row = tensor<1x3x!e>
func.func @main(%a: !m, %b: !m, %s: !e, %one: index, %two: index) -> {result} {{
{body}
return %r : {result}
}}"""


def ops_in(body):
    names = set(re.findall(r"\b(?:tensor|shape|linalg|scf|affine|index|cf|quant)\.(?!uniform)[a-z_.]+", body))
    return {name if name in TABLE or not name.startswith("linalg") else "linalg.*" for name in names}


def run(element, result, body, backend, cpu=""):
    edges = element.edges()
    values = element.array([edges[-1 - i * 3 % len(edges)] for i in range(13 * element.parts)])
    inputs = [values[:6].reshape(2, 3), values[6:12].reshape(2, 3), values[12, ...], np.array(1), np.array(2)]
    (out,) = Module(source(element, result, body)).function(backend, cpu=cpu)(*inputs)
    bits = element.read(out)
    return out.shape, list(np.where(element.is_nan(bits), 0, bits) if body == SOFTMAX[1] else bits)


def check(element, backend, cpu, result, body, twin=None):
    on_device = ops_in(body) - ON_THE_HOST
    is_taken = backend == "cpu" or (
        SWAPPED not in body
        and "%y = tensor.extract" not in body
        and all(TABLE[name].classes[backend] for name in on_device)
    )
    # Vulkan moves any type, but a body holds its values as numbers.
    if backend == "vulkan" and element.kind.startswith("wide") and "linalg.yield %s" in body:
        is_taken = False
    try:
        found = run(element, result, body, backend, cpu)
    except GatherError as error:
        is_clear = re.match(
            r"source:\d+:\d+: ('[a-z_.]+' op|a linalg body) cannot be compiled for", str(error)
        )
        return None if is_clear and not is_taken else f"{element.name}: {error}\n{body}"
    if not is_taken or any(found != run(element, result, text, "reference") for text in {body, twin or body}):
        return f"{element.name}: {'differs' if is_taken else 'is not refused'}\n{body}"
    return None


def main(backend, cpu, every):
    indexing = [("!m", finding(text), COPY) for text in FINDING_TWO]
    listed = {name for name, row in TABLE.items() if not row.is_arithmetic}
    programs = [*PROGRAMS, *indexing, SOFTMAX, BITCAST, STORAGE_CAST]
    assert listed == set().union(*(ops_in(body) for _, body, *_ in programs))
    cases = [*product(ALL, PROGRAMS), *product([NAMED["f32"]], indexing)]
    cases += [(element, SOFTMAX) for element in ALL if element.kind in ("float", "narrow")]
    cases += [(NAMED[name], BITCAST) for name in ("i32", "f32")]
    cases = [*cases[::every], (NAMED["i8"], STORAGE_CAST)]
    outcomes = [check(element, backend, cpu, *program) for element, program in cases]
    problems = [problem for problem in outcomes if problem]
    print(*problems, f"{len(outcomes)} cases, {len(problems)} wrong", sep="\n")
    return bool(problems)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend")
    parser.add_argument("cpu", nargs="?", default="")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth case")
    sys.exit(main(**vars(parser.parse_args())))
