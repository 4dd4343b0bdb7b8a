"""The compiled forms of each op, kept for the life of the process."""

from functools import cache, partial

from gather import _core, _modules, _spelling
from gather._hooks import Operand


def _compile(op: str, values: tuple[object, ...], given: tuple[Operand | None, ...]) -> _core.Kernel:
    roles, names = _spelling.OPS[op]
    operands = {role: operand for role, operand in zip(roles, given, strict=True) if operand}
    if missing := [role for role in roles if role not in (*operands, "offsets", "weights")]:
        raise TypeError(f"{missing[0]} must be an array, but is None")
    text = _spelling.source(op, operands, dict(zip(names, values, strict=True)))
    backend = _modules.BACKENDS["cuda" if operands[roles[0]].is_on_gpu else "cpu"]
    return _modules.parse(text.encode(), f"gather.{op}").compile("main", backend, None, True)


@cache
def overloads(op: str, clauses: tuple[object, ...]) -> _core.Overloads:
    """It is called with the operands that _spelling.OPS lists."""
    tuples = _spelling.OPS[op].operands.index("indices") if op in ("nd", "nd_grad") else -1
    return _core.Overloads(partial(_compile, op, clauses), tuples)
