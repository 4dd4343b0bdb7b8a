"""A whole program as its producer wrote it, and the checks that each one gets."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from gather_api import UNAVAILABLE, GatherError, Module
from helpers import tool

LOOKUP = re.compile(
    r'"(?:stablehlo\.(?:\w*gather|scatter)|torch\.aten\.(?:\w*embedding|index|gather|scatter)[\w.]*|tfl?\.\w*[gG]ather\w*)"|"onnx\.Gather|quantized\.embedding'
)


@dataclass
class Program:
    name: str
    text: str
    runs: list  # of inputs, with the result, or None if the producer refuses them
    is_one_op: bool = False
    keeps_signs: bool = False  # of zeros
    # Gives the text that the producer's own tools make of ours, which must then run.
    host: Callable | None = None

    def problems(self, backends):
        imported = tool("gather-opt", "--gather-import", given=self.text)
        ops = re.findall(r'%\w+ = "?([\w.]+)', imported)
        if LOOKUP.search(imported):
            yield f"it is not imported:\n{imported}"
        if self.is_one_op and not (len(ops) == 1 and ops[0].startswith("gather.")):
            yield f"it is not one op:\n{imported}"
        yield from self.differences("after --gather-import", imported, "reference")
        if self.host:
            yield from self.differences("through its own compiler", self.host(imported), "cpu")
        for backend in backends:
            yield from self.differences(f"on {backend}", self.text, backend)

    def are_same(self, found, expected):
        return are_same(found, expected) and (not self.keeps_signs or found.tobytes() == expected.tobytes())

    def differences(self, way, text, backend):
        try:
            function = Module(text).function(backend, examples=self.runs[0][0])
            for inputs, expected in self.runs:
                found = attempt(function, inputs)
                if isinstance(found, str) if expected is None else self.are_same(found, expected):
                    continue
                yield f"{way} it gives\n{found}\nand not\n{expected}\nfor {inputs}\n{text}"
                break
        except GatherError as error:
            # A GPU takes no reduction with two results, such as argmax.
            if not (backend == "vulkan" and "unless it has one result" in str(error)):
                yield f"{way}: {error}\n{text}"


def attempt(function, inputs):
    try:
        return function(*inputs)[0]
    except GatherError as error:
        return str(error)


def are_same(found, expected):
    is_array = not isinstance(found, str) and found.dtype == expected.dtype
    return is_array and np.array_equal(found, expected, equal_nan=found.dtype.kind == "f")


def available_backends():
    try:
        Module("func.func @main() { return }").function("vulkan")()
    except GatherError as error:
        if error.code != UNAVAILABLE:
            raise
        print("vulkan: skipped, since there is no driver")
        return ["reference", "cpu"]
    return ["reference", "cpu", "vulkan"]
