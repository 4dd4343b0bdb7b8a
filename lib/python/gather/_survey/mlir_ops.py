"""Looks at MLIR's ops and types. Each producer has its own copy of MLIR's Python classes, so they are `Any`."""

import re
from collections.abc import Iterator
from typing import Any

from gather._survey.model import Size

_TENSOR = re.compile(
    r"tensor<(?P<sizes>(?:[\d?*]+x)*)(?P<element>[^,]+)(?:,.*)?>|"
    r"!torch\.vtensor<(?P<torch_sizes>\*|\[.*\]),(?P<torch_element>.*)>"
)


def _match(value: Any) -> re.Match[str] | None:
    """A variable counts as what it holds."""
    return _TENSOR.fullmatch(re.sub(r"^tensor<(?:\*x)?!tf_type\.resource<(.*)>>$", r"\1", str(value.type)))


def shape_of(value: Any) -> tuple[Size, ...] | None:
    match = _match(value)
    sizes = re.findall(r"\d+|[?*]", match["sizes"] or match["torch_sizes"] or "") if match else ["*"]
    return None if sizes == ["*"] else tuple(int(size) if size.isdecimal() else size for size in sizes)


def element_of(value: Any) -> str:
    """Empty for what is no tensor."""
    match = _match(value)
    return str(match["element"] or match["torch_element"]) if match else ""


def holds_integers(value: Any) -> bool:
    return bool(re.fullmatch(r"[su]?i\d+", element_of(value)))


def located_name(located: Any) -> str | None:
    """The name in an op's or an argument's location, which a file's name is not."""
    match = re.match(r'loc\((?:fused\[.*?)?"([^"]*[^":])"[()\]]', str(located.location))
    return match[1] if match else None


def ops_of(block: Any) -> list[Any]:
    return [each.operation for each in block.operations]


def ops_under(op: Any) -> Iterator[Any]:
    for region in op.regions:
        for block in region.blocks:
            for inner in ops_of(block):
                yield inner
                yield from ops_under(inner)


def producer(value: Any) -> Any:
    """None for a block's argument."""
    return getattr(value.owner, "operation", None)


def attributes(op: Any) -> dict[str, Any]:
    return {op.attributes[i].name: op.attributes[i].attr for i in range(len(op.attributes))}


def body(function: Any) -> Any:
    return function.regions[0].blocks[0]
