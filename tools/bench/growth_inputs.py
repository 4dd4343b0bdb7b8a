"""Programs that grow along one axis. Each comes a line at a time, so that its maker stays small."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

Lines = Iterator[str]
TABLE = "tensor<?x?xf32>"


@dataclass(frozen=True)
class Form:
    """One gather, spelled so that a certain pass has work to do on it."""

    template: str
    data: str = TABLE
    indices: str = "tensor<?xi64>"

    def gather(self, result: str, source: str) -> str:
        return self.template.format(result=result, source=source, data=self.data, indices=self.indices)

    def opening(self, name: str, table: str = TABLE) -> str:
        """The table is ranked and %v0 may not be, which leaves inference something to carry along."""
        return (
            f"func.func @{name}(%table: {table}, %ids: {self.indices}) -> {self.data} {{\n"
            f"%v0 = tensor.cast %table : {table} to {self.data}"
        )

    def closing(self, result: str) -> str:
        return f"return {result} : {self.data}\n}}"


TAKE = "{result} = gather.take {source}[%ids] : ({data}, {indices}) -> {data}"
PLAIN = Form(TAKE)
UNRANKED = Form(TAKE, data="tensor<*xf32>")
BOUNDED = Form(TAKE, data="tensor<?x?xf32, #gather.bounds<[1, 100], [1, 16]>>")
NEGATIVE_AXIS = Form(TAKE.replace("[%ids]", "[%ids] axis(-2)"))
FOREIGN = Form('{result} = "onnx.Gather"({source}, %ids) : ({data}, {indices}) -> {data}')
SUMMED = Form(
    "{result}_rows = gather.take {source}[%ids] : ({data}, {indices}) -> tensor<8x3x4xf32>\n"
    "{result}_zeros = arith.constant dense<0.0> : {data}\n"
    "{result} = linalg.reduce {{ arith.addf }} ins({result}_rows : tensor<8x3x4xf32>)"
    " outs({result}_zeros : {data}) dimensions = [1]",
    data="tensor<8x4xf32>",
    indices="tensor<8x3xi64>",
)


def chain(n: int, form: Form = PLAIN) -> Lines:
    """Each gather reads the one before."""
    yield form.opening("main")
    for k in range(n):
        yield form.gather(f"%v{k + 1}", f"%v{k}")
    yield form.closing(f"%v{n}")


def independent(n: int, form: Form = PLAIN) -> Lines:
    """Gathers that share their indices. Each has its own slice and is added up, so none can be removed."""
    table = f"tensor<{n + 8}x4xf32>"
    yield f"func.func @main(%table: {table}, %ids: {form.indices}) -> {form.data} {{"
    total = "%v0"
    for k in range(n):
        yield f"%slice{k} = tensor.extract_slice %table[{k}, 0][8, 4][1, 1] : {table} to tensor<8x4xf32>"
        yield f"%part{k} = tensor.cast %slice{k} : tensor<8x4xf32> to {form.data}"
        yield form.gather(f"%v{k}", f"%part{k}")
        if k:
            yield f"%sum{k} = arith.addf {total}, %v{k} : {form.data}"
            total = f"%sum{k}"
    yield form.closing(total)


def public_functions(n: int, form: Form = PLAIN) -> Lines:
    for k in range(n):
        yield form.opening(f"f{k}" if k else "main")
        yield form.gather("%v1", "%v0")
        yield form.closing("%v1")


def private_functions(n: int, form: Form = PLAIN) -> Lines:
    """@main calls each once."""
    for k in range(n):
        yield f"func.func private @f{k}(%v0: {form.data}, %ids: {form.indices}) -> {form.data} {{"
        yield form.gather("%v1", "%v0")
        yield form.closing("%v1")
    yield form.opening("main")
    for k in range(n):
        yield f"%v{k + 1} = func.call @f{k}(%v{k}, %ids) : ({form.data}, {form.indices}) -> {form.data}"
    yield form.closing(f"%v{n}")


def linalg_body(n: int, form: Form = PLAIN) -> Lines:
    """A gather, and then one elementwise op with n ops in its body."""
    yield form.opening("main")
    yield form.gather("%v1", "%v0")
    yield f"%rows = tensor.cast %v1 : {form.data} to {TABLE}"
    yield "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index"
    yield f"%height = tensor.dim %rows, %c0 : {TABLE}\n%width = tensor.dim %rows, %c1 : {TABLE}"
    yield f"%empty = tensor.empty(%height, %width) : {TABLE}"
    yield f"%mapped = linalg.map ins(%rows : {TABLE}) outs(%empty : {TABLE}) (%x0: f32, %unused: f32) {{"
    for k in range(n):
        yield f"%x{k + 1} = arith.{'mulf' if k % 2 else 'addf'} %x{k}, %x0 : f32"
    yield f"linalg.yield %x{n} : f32\n}}"
    yield f"%result = tensor.cast %mapped : {TABLE} to {form.data}"
    yield form.closing("%result")


def return_first_entry(vector: str, its_type: str) -> Lines:
    one = "tensor<1xi64>"
    yield f"%at = arith.constant dense<0> : {one}"
    yield f"%entry = gather.take {vector}[%at] : ({its_type}, {one}) -> {one}"
    yield f"return %entry : {one}\n}}"


def concat_chain(n: int, _form: Form = PLAIN) -> Lines:
    """A take that folds to an entry which lies under n concatenations, with a cast after each."""
    one, some = "tensor<1xi64>", "tensor<?xi64>"
    yield f"func.func @main(%first: i64, %more: {one}) -> {one} {{"
    yield f"%list = tensor.from_elements %first : {one}\n%v0 = tensor.cast %list : {one} to {some}"
    for k in range(n):
        joined = f"tensor<{k + 2}xi64>"
        yield f"%joined{k} = tensor.concat dim(0) %v{k}, %more : ({some}, {one}) -> {joined}"
        yield f"%v{k + 1} = tensor.cast %joined{k} : {joined} to {some}"
    yield from return_first_entry(f"%v{n}", some)


def concat_doubling(n: int, _form: Form = PLAIN) -> Lines:
    """Each concatenation holds the one before twice, so 2^n paths lead to the first. It cannot be run."""
    one, some = "tensor<1xi64>", "tensor<?xi64>"
    yield f"func.func @main(%first: i64, %v0: {some}) -> {one} {{"
    for k in range(n):
        yield f"%v{k + 1} = tensor.concat dim(0) %v{k}, %v{k} : ({some}, {some}) -> {some}"
    yield f"%list = tensor.from_elements %first : {one}"
    yield f"%all = tensor.concat dim(0) %list, %v{n} : ({one}, {some}) -> {some}"
    yield from return_first_entry("%all", some)


def cast_chain(n: int, _form: Form = PLAIN) -> Lines:
    """A take that folds to an entry which lies under n pairs of casts."""
    one, two, some = "tensor<1xi64>", "tensor<2xi64>", "tensor<?xi64>"
    yield f"func.func @main(%first: i64, %second: i64) -> {one} {{"
    yield f"%v0 = tensor.from_elements %first, %second : {two}"
    for k in range(n):
        yield f"%open{k} = tensor.cast %v{k} : {two} to {some}"
        yield f"%v{k + 1} = tensor.cast %open{k} : {some} to {two}"
    yield from return_first_entry(f"%v{n}", two)


def constants(n: int, _form: Form = PLAIN) -> Lines:
    """Gathers that each fold to a different constant. An argument starts their sum, so each stays in use."""
    table, ids = "tensor<4xf32>", "tensor<3xi64>"
    rows = "tensor<3xf32>"
    yield f"func.func @main(%sum0: {rows}) -> {rows} {{\n%ids = arith.constant dense<[3, 0, 1]> : {ids}"
    for k in range(n):
        yield f"%table{k} = arith.constant dense<[{k}.0, 0.5, 1.5, 2.5]> : {table}"
        yield f"%v{k} = gather.take %table{k}[%ids] : ({table}, {ids}) -> {rows}"
        yield f"%sum{k + 1} = arith.addf %sum{k}, %v{k} : {rows}"
    yield f"return %sum{n} : {rows}\n}}"


AXES: dict[str, Callable[[int, Form], Lines]] = {
    axis.__name__: axis
    for axis in (
        chain,
        independent,
        public_functions,
        private_functions,
        linalg_body,
        concat_chain,
        concat_doubling,
        cast_chain,
        constants,
    )
}
