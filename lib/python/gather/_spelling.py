"""A function of one op, as IR whose sizes are all dynamic. The dialect's verifier judges it."""

import operator
from collections.abc import Mapping
from typing import Any, NamedTuple

from gather import _core, _elements
from gather._hooks import Operand

Clauses = Mapping[str, Any]
Operands = Mapping[str, Operand]

CHOICES = {"out_of_range": ("error", "zero", "clamp", "unchecked"), "reduction": ("sum", "mean", "max")}


class Op(NamedTuple):
    """Its arguments, in the order in which every layer passes them."""

    operands: tuple[str, ...]
    clauses: tuple[str, ...]


_INDEX_RULE = ("wrap_negative", "out_of_range")
_TAKE, _ELEMENTS, _ND = (
    ("axis", "batch_dims", *_INDEX_RULE),
    ("axis", *_INDEX_RULE),
    ("batch_dims", *_INDEX_RULE),
)
_BAG = ("reduction", "include_last_offset", *_INDEX_RULE, "padding")
_FORWARD, _BAGGED = ("data", "indices"), ("data", "indices", "offsets", "weights")
OPS = {
    "take": Op(_FORWARD, (*_TAKE, "padding", "sparse")),
    "elements": Op(_FORWARD, _ELEMENTS),
    "nd": Op(_FORWARD, _ND),
    "bag": Op(_BAGGED, (*_BAG, "widen", "sparse")),
    "take_grad": Op(("grad", *_FORWARD), (*_TAKE, "padding", "accumulate")),
    "elements_grad": Op(("grad", *_FORWARD), (*_ELEMENTS, "accumulate")),
    "nd_grad": Op(("grad", *_FORWARD), (*_ND, "accumulate")),
    "sparse_grad": Op(("grad", *_FORWARD), (*_INDEX_RULE, "padding")),
    # These are no ops of the dialect, but what --gather-differentiate makes of a bag.
    "bag_grad": Op(("grad", *_BAGGED), _BAG),
    "sparse_bag_grad": Op(("grad", *_BAGGED), _BAG),
    "bag_weights_grad": Op(("grad", *_BAGGED), _BAG),
}


def _element(operand: Operand) -> str:
    return _elements.names_of(operand.dtype).mlir


def _tensor(rank: int, element: str, last: object = "?") -> str:
    return f"tensor<{'?x' * (rank - 1)}{f'{last}x' if rank else ''}{element}>"


def _types(op: str, operands: Operands) -> dict[str, str]:
    types = {role: _tensor(len(operand.shape), _element(operand)) for role, operand in operands.items()}
    indices = operands["indices"]
    if op in ("nd", "nd_grad") and indices.shape:
        types["indices"] = _tensor(len(indices.shape), _element(indices), indices.shape[-1])
    return types


def _clause(name: str, value: Any) -> str:
    if name in CHOICES:
        if value not in CHOICES[name]:
            raise ValueError(f"{name} must be one of {', '.join(CHOICES[name])}, but is {value!r}")
        return f"{name}({value})"
    if name in ("wrap_negative", "accumulate"):
        return name if value else ""
    if name == "padding" and value is None:
        return ""
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, but is {value!r}")
    if not -(2**63) <= operator.index(value) < 2**63:
        raise ValueError(f"{name} = {value} does not fit 64 bits")
    return f"{name}({operator.index(value)})"


def _clauses(clauses: Clauses) -> str:
    _clause("reduction", clauses.get("reduction", "sum"))
    written_apart = ("reduction", "include_last_offset", "widen", "sparse")
    return " ".join(_clause(name, value) for name, value in clauses.items() if name not in written_apart)


def _function(head: str, types: Mapping[str, str], body: str, results: Mapping[str, str]) -> str:
    arguments = ", ".join(f"%{role}: {each}" for role, each in types.items())
    result_types = ", ".join(results.values())
    return (
        f"func.func {head}({arguments}) -> ({result_types}) {{\n{body}\n"
        f"return {', '.join(results)} : {result_types}\n}} loc(unknown)\n"
    )


def _closing_offsets(types: Mapping[str, str], element: str) -> str:
    """PyTorch leaves out the last offset, which is the number of indices."""
    return f"""%zero = arith.constant 0 : index
        %count = tensor.dim %indices, %zero : {types["indices"]}
        %last = arith.index_cast %count : index to {element}
        %end = tensor.from_elements %last : tensor<1x{element}>
        %closed = tensor.concat dim(0) %offsets, %end
            : ({types["offsets"]}, tensor<1x{element}>) -> {types["offsets"]}\n"""


def _bag(head: str, operands: Operands, clauses: Clauses, element: str) -> str:
    types = _types("bag", operands)
    before, extras = "", "weights(%weights)" * ("weights" in operands)
    if "offsets" in operands and clauses["include_last_offset"]:
        extras = f"offsets(%offsets) {extras}"
    elif "offsets" in operands:
        if (len(operands["indices"].shape), len(operands["offsets"].shape)) != (1, 1):
            raise ValueError("rule B1: with offsets, they and the indices must have one dimension")
        if not _element(operands["offsets"]).startswith("i"):
            raise TypeError("rule G7: offsets without their last entry must be signed integers")
        before, extras = _closing_offsets(types, _element(operands["offsets"])), f"offsets(%closed) {extras}"
    result = _tensor(len(operands["data"].shape), element)
    body = (
        f"{before}%r = gather.bag {clauses['reduction']} %data[%indices] {extras} {_clauses(clauses)}"
        f" : ({', '.join(types.values())}) -> {result} loc(unknown)"
    )
    return _function(head, types, body, {"%r": result})


def _bag_gradient(op: str, operands: Operands, clauses: Clauses) -> str:
    forward = {role: operand for role, operand in operands.items() if role != "grad"}
    types, is_sparse, of_weights = _types(op, operands), op == "sparse_bag_grad", op == "bag_weights_grad"
    if len(operands["grad"].shape) != len(operands["data"].shape):
        raise ValueError("rule D1: grad must have as many dimensions as data")
    if not _element(operands["data"]).startswith(("f", "bf")):
        raise TypeError("a bag has a gradient only for a table of real floats")
    if of_weights and "weights" not in operands:
        raise TypeError("the gradient of weights needs weights")
    options = f"function=bag sparse={int(is_sparse)} weights={int(of_weights)}"
    module, _ = _core.transform(
        _bag("@bag", forward, clauses, _element(operands["grad"])).encode(),
        b"gather.bag",
        f"builtin.module(gather-differentiate{{{options}}})",
        True,
        False,
    )
    given = {"%rows": "tensor<?xi64>"} if is_sparse else {}
    given |= {"%values": types["data"]} | ({"%scales": types["weights"]} if of_weights else {})
    roles = [*forward, "grad"]
    call = (
        f"{', '.join(given)} = func.call @bag_grad({', '.join(f'%{role}' for role in roles)})"
        f" : ({', '.join(types[role] for role in roles)}) -> ({', '.join(given.values())}) loc(unknown)"
    )
    main = _function("@main", types, call, {"%scales": types["weights"]} if of_weights else given)
    return module.replace("module {", "module {\n" + main, 1)


def source(op: str, operands: Operands, clauses: Clauses) -> str:
    """Its @main takes the operands, in their order."""
    for role in ("indices", "offsets"):
        if role in operands and _element(operands[role]) == "i1":
            raise TypeError(f"{role} must not be booleans; for a mask, pass the positions where it is true")
    element = _element(operands.get("grad") or operands["data"])
    # The dialect's i1 is signed and wraps, which is not what Python means by a boolean.
    if element == "i1" and op not in ("take", "elements", "nd"):
        raise TypeError("booleans cannot be summed or compared here; convert them to uint8 first")
    if op == "bag":
        return _bag("@main", operands, clauses, "f32" if clauses["widen"] else element)
    if "bag" in op:
        return _bag_gradient(op, operands, clauses)
    types = _types(op, operands)
    results = {"%rows": "tensor<?xi64>"} if op == "sparse_grad" else {}
    results["%r"] = f"tensor<*x{element}>"
    body = (
        f"{', '.join(results)} = gather.{op} {'%grad, ' * ('grad' in operands)}%data[%indices]"
        f" {_clauses(clauses)} : ({', '.join(types.values())}) -> ({', '.join(results.values())}) loc(unknown)"
    )
    return _function("@main", types, body, results)
