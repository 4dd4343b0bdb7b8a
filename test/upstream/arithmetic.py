"""The cases of each arithmetic op in the table, and the forms in which a function can hold one."""

from dataclasses import dataclass

from edges import ALL, COMPLEX, FLOATS, INTEGERS, NAMED

I1 = NAMED["i1"]
SIGNLESS = [each for each in INTEGERS if each.name != "index"]
INTEGER_PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"


@dataclass(frozen=True)
class Case:
    op: str
    operands: tuple
    results: tuple
    attributes: str = ""

    @property
    def keeps_bits(self):
        return self.op.split(".")[1] in ("select", "bitcast", "constant", "create", "re", "im")

    @property
    def is_on_tensors(self):
        return self.op.startswith(("arith", "math")) and bool(self.operands)

    def __str__(self):
        return (
            f"{self.op} {self.attributes} ({', '.join(each.name for each in self.operands + self.results)})"
        )

    def line(self, results, operands, spell):
        inputs, outputs = (", ".join(map(spell, types)) for types in (self.operands, self.results))
        properties = f"<{{{self.attributes}}}>" if self.attributes else ""
        given = ", ".join(operands[: len(self.operands)])
        return f'{results} = "{self.op}"({given}) {properties} : ({inputs}) -> ({outputs})\n'


def literal(element, bits):
    if element.exponent:
        return f"{bits:#x} : {element.name}"
    is_negative = element.bits > 1 and bits >> element.bits - 1
    return f"{bits - (1 << element.bits) if is_negative else bits} : {element.name}"


def constants(op):
    for element in COMPLEX if op == "complex.constant" else INTEGERS + FLOATS:
        edges = element.edges()
        for bits in (edges[1], edges[len(edges) // 2], edges[-1]):
            value = literal(element.part, bits)
            yield Case(
                op,
                (),
                (element,),
                f"value = [{value}, {value}]" if element.parts == 2 else f"value = {value}",
            )


def conversions(op, name):
    index = [NAMED["index"]]
    pairs = {
        "extsi extui": [(a, b) for a in SIGNLESS for b in SIGNLESS if a.bits < b.bits],
        "trunci": [(a, b) for a in SIGNLESS for b in SIGNLESS if a.bits > b.bits],
        "index_cast index_castui casts castu": [
            pair for a in SIGNLESS for b in index for pair in ((a, b), (b, a))
        ],
        "extf": [(a, b) for a in FLOATS for b in FLOATS if a.bits < b.bits],
        "truncf": [(a, b) for a in FLOATS for b in FLOATS if a.bits > b.bits],
        "sitofp uitofp": [(a, b) for a in SIGNLESS for b in FLOATS],
        "fptosi fptoui": [(a, b) for a in FLOATS for b in SIGNLESS],
        "bitcast": [
            (a, b)
            for a in ALL
            for b in ALL
            if a != b and a.bits == b.bits and a.parts == b.parts == 1 and "index" not in (a.name, b.name)
        ],
    }
    return [Case(op, (a,), (b,)) for names, each in pairs.items() if name in names.split() for a, b in each]


def of_complex(op, name):
    for each in COMPLEX:
        if name == "create":
            yield Case(op, (each.part, each.part), (each,))
        elif name == "powi":
            yield from (Case(op, (each, n), (each,)) for n in SIGNLESS)
        else:
            count = 2 if name in ("add", "sub", "mul", "div", "pow", "atan2", "eq", "neq") else 1
            result = (
                I1 if name in ("eq", "neq") else each.part if name in ("re", "im", "abs", "angle") else each
            )
            yield Case(op, (each,) * count, (result,))


def cases(op):
    dialect, name = op.split(".", 1)
    if name == "constant":
        return list(constants(op))
    if dialect == "complex":
        return list(of_complex(op, name))
    if found := conversions(op, name):
        return found
    if name in ("cmpi", "cmpf"):
        types, predicates = (
            (INTEGERS, INTEGER_PREDICATES) if name == "cmpi" else (FLOATS, FLOAT_PREDICATES.split())
        )
        return [
            Case(op, (a, a), (I1,), f"predicate = {n} : i64") for a in types for n in range(len(predicates))
        ]
    if name == "select":
        return [Case(op, (I1, a, a), (a,)) for a in ALL]
    if name == "fpowi":
        return [Case(op, (a, n), (a,)) for a in FLOATS for n in SIGNLESS]
    if name.endswith("_extended"):
        return [Case(op, (a, a), (a, I1 if name.startswith("add") else a)) for a in SIGNLESS]
    if dialect == "index":
        return [Case(op, (NAMED["index"],) * 2, (NAMED["index"],))]
    is_integer = name.endswith("i") or name in ("ctlz", "cttz", "ctpop")
    is_binary = name != "negf" if dialect == "arith" else name in ("copysign", "powf", "ipowi", "atan2")
    count = 3 if name == "fma" else 1 + is_binary
    return [
        Case(op, (a,) * count, (I1,) if name.startswith("is") else (a,) * (1 + (name == "sincos")))
        for a in (INTEGERS if is_integer else FLOATS)
    ]


def scalar(element):
    return element.name


def tensor(element):
    return f"tensor<?x{element.name}>"


def generic(case, name, is_left_to_upstream):
    """A body that uses index.sizeof is not one that we lower ourselves."""
    arguments, count = [f"%a{i}" for i in range(len(case.operands))], len(case.results)
    outs = [f"{name}_empty{i}" for i in range(count)]
    text = "".join(
        f"{out} = tensor.empty(%n) : {tensor(each)}\n" for out, each in zip(outs, case.results, strict=True)
    )
    maps = ", ".join(["affine_map<(i) -> (i)>"] * (len(arguments) + count))
    ins = f"ins({', '.join(arguments)} : {', '.join(map(tensor, case.operands))})" if arguments else ""
    parameters = ", ".join(f"%x{i}: {each.name}" for i, each in enumerate(case.operands + case.results))
    types = ", ".join(map(tensor, case.results))
    return text + (
        f'{name}:{count} = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}'
        f" {ins} outs({', '.join(outs)} : {types}) {{\n^bb0({parameters}):\n"
        + "%unused = index.sizeof\n" * is_left_to_upstream
        + case.line(f"%y:{count}", ["%x0", "%x1", "%x2"], scalar)
        + f"linalg.yield {', '.join(f'%y#{i}' for i in range(count))} : {', '.join(map(scalar, case.results))}\n"
        + f"}} -> ({types})\n"
    )


FORMS = {
    "scalar": lambda case, name: case.line(f"{name}:{len(case.results)}", ["%a0", "%a1", "%a2"], scalar),
    "tensor": lambda case, name: case.line(f"{name}:{len(case.results)}", ["%a0", "%a1", "%a2"], tensor),
    "body": lambda case, name: generic(case, name, False),
    "upstream's body": lambda case, name: generic(case, name, True),
}


def function(batch, form):
    """One function for cases that have the same operands. It also takes the tensors' length."""
    spell = scalar if form == "scalar" else tensor
    arguments = "".join(f"%a{i}: {spell(each)}, " for i, each in enumerate(batch[0].operands))
    names = ", ".join(f"%r{k}#{i}" for k, case in enumerate(batch) for i in range(len(case.results)))
    types = ", ".join(spell(each) for case in batch for each in case.results)
    body = "".join(FORMS[form](case, f"%r{k}") for k, case in enumerate(batch))
    return f"func.func @main({arguments}%n: index) -> ({types}) {{\n{body}return {names} : {types}\n}}\n"
