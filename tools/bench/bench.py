"""Measures gather beside its peers, as docs/performance.md describes. Writes results.md and speed.svg."""

import argparse
import json
import platform
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import distributions
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import contenders
import folding
import imported
import pairs
import whole_functions
import workloads
from gather_api import BUILD
from race import Race, Times
from report import chart, table
from workloads import Workload

TINY = Workload("tiny_call", "take", "f32", [1000, 64], [8])


@dataclass
class Bench:
    race: Race
    peers: list[str]
    threads: int
    only: str
    out: Path

    def chosen(self, candidates: list[Workload]) -> list[Workload]:
        return [w for w in candidates if re.search(self.only, w.name)]

    def against_peers(self, candidates: list[Workload], race: Race | None = None) -> list[Times]:
        return [(race or self.race).run(w, ["gather", *self.peers]) for w in self.chosen(candidates)]


def ratios(results: list[Times]) -> str:
    rows = [
        [t.workload.name, f"{t.call['gather']:.3g}", f"{t.call[t.best_peer]:.3g} {t.best_peer}", t.ratio()]
        for t in results
    ]
    mean = ["geometric mean", "", "", geometric_mean(t.ratio() for t in results)]
    return table(["workload", "gather, ms", "best peer, ms", "ratio"], rows + [mean] * (len(rows) > 1))


def our_contenders(peers: list[str]) -> list[str]:
    """The copy is PyTorch's, and AVX2 is shown only as a ratio to the best peer."""
    has_avx2 = bool(peers) and platform.machine() == "x86_64"
    return ["gather", "tuned", "dynamic", "bare"] + ["copy"] * ("PyTorch" in peers) + ["AVX2"] * has_avx2


def standard_columns(names: list[str], has_peers: bool) -> dict[str, Callable[[Times], float]]:
    columns: list[tuple[str, bool, Callable[[Times], float]]] = [
        ("ratio", has_peers, Times.ratio),
        ("ratio, tuned", has_peers, lambda t: t.ratio("tuned")),
        ("baseline / ours", "baseline" in names, lambda t: t.call["baseline"] / t.call["gather"]),
        ("share of a copy", "copy" in names, lambda t: t.call["copy"] / t.call["gather"]),
        ("share of a bare loop", True, lambda t: t.call["bare"] / t.call["gather"]),
        ("dynamic / static", True, lambda t: t.call["dynamic"] / t.call["gather"]),
        ("ratio, AVX2", "AVX2" in names, lambda t: t.ratio("AVX2")),
        ("compile / JAX's", "JAX" in names, lambda t: t.setup["gather"] / t.setup["JAX"]),
    ]
    return {head: figure for head, is_shown, figure in columns if is_shown}


def standard(bench: Bench) -> str:
    names = list(bench.race.processes)
    # So that no set-up time holds an import.
    bench.race.prepare(TINY, names)
    results = [bench.race.run(w, names) for w in bench.chosen(workloads.standard())]
    columns = standard_columns(names, bool(bench.peers))
    rows = [
        [
            t.workload.name,
            f"{t.call['gather']:.3g}",
            t.best_peer if bench.peers else "-",
            *(f(t) for f in columns.values()),
        ]
        for t in results
    ]
    rows.append(["geometric mean", "", "", *(geometric_mean(map(f, results)) for f in columns.values())])
    ours = table(["workload", "ms", "best peer", *columns], rows)
    if not bench.peers:
        return ours
    title = f"Times as fast as the best peer, {bench.threads} threads"
    (bench.out / "speed.svg").write_text(
        chart(title, [(t.workload.name, t.ratio(), t.best_peer) for t in results])
    )
    peers = [
        [t.workload.name, *(f"{t.call[p]:.3g}" if p in t.call else "-" for p in bench.peers)] for t in results
    ]
    return ours + "\n" + table(["peers, ms", *bench.peers], peers)


def one_thread(bench: Bench) -> str:
    with Race(["gather", *bench.peers], 1) as race:
        text = ratios(bench.against_peers(workloads.standard(), race))
    bench.race.dropped += race.dropped
    return text


def tiny_call(bench: Bench) -> str:
    """Calling through ctypes costs more than the work, so gather-run times ours."""
    times = bench.race.run(TINY, bench.peers)
    command = [
        str(BUILD / "bin/gather-run"),
        "-",
        "--benchmark",
        "--output=/dev/null",
        f"--threads={bench.threads}",
    ]
    from_c = json.loads(subprocess.check_output(command, input=workloads.source(TINY), text=True))
    best = times.call[times.best_peer]
    calls = {
        "gather, prepared, from C": from_c["prepared_ms"],
        "gather, from C": from_c["median_ms"],
        f"{times.best_peer}, the best peer": best,
    }
    return table(
        ["call", "ns", "share of the best peer's time"],
        [[name, round(ms * 1e6), ms / best] for name, ms in calls.items()],
    )


def fusion(bench: Bench) -> str:
    tokens = Workload("", "take", "f32", [50257, 768], [8, 1024], draw="zipf")
    return ratios(
        bench.against_peers(
            [
                Workload("take_then_sum", "take_sum", "f32", [2000000, 64], [4096, 40], then="reduce"),
                replace(tokens, name="f16_to_f32", dtype="f16", then="cast"),
                replace(tokens, name="dequantise_i8", dtype="i8", then="scale"),
                replace(tokens, name="add_positions", then="add"),
            ]
        )
    )


def tables(bench: Bench) -> str:
    heads = ["ms", "direct form, ms", "time ratio", "PyTorch / ours"]
    return "\n".join(
        table(
            [f"{count} rows of a table that is", *heads],
            pairs.measure(whole_functions.tables(count), bench.only, bench.threads, "PyTorch" in bench.peers),
        )
        for count in (8, 8192)
    )


def readers(bench: Bench) -> str:
    return table(
        ["function", "ms", "with its takes stored, ms", "time ratio", "PyTorch / ours"],
        pairs.measure(whole_functions.readers(), bench.only, bench.threads, "PyTorch" in bench.peers),
    )


def imports(bench: Bench) -> str:
    return table(
        ["as JAX spells it", "ms", "a take by hand, ms", "time ratio"],
        [row[:-1] for row in pairs.measure(imported.pairs(), bench.only, bench.threads, has_pytorch=False)],
    )


def scaling(bench: Bench) -> str:
    rows = []
    for w in bench.chosen(
        [w for w in workloads.standard() if w.name in ("recsys_rows", "narrow_rows", "grad_graph")]
    ):
        few, many = (
            bench.race.run(replace(w, indices=[w.indices[0] * n]), ["gather"]).call["gather"] for n in (2, 20)
        )
        rows.append([w.name, few, many, many / few])
    return table(["workload", "twice its indices, ms", "20 times, ms", "ratio"], rows)


def sweep(bench: Bench) -> str:
    """Each cell is the lowest ratio among the patterns."""
    lengths = [1, 2, 3, 4, 8, 12, 31, 64, 100, 256, 1001, 4096, 20001, 65536]
    tables = {"16 KiB": 16 << 10, "1 MiB": 1 << 20, "16 MiB": 16 << 20, "256 MiB": 256 << 20}
    # The others are never the best at a plain take, or take seconds to compile one.
    peers = [peer for peer in bench.peers if peer not in ("IREE", "TensorFlow")]
    found: dict[tuple[int, str], list[tuple[float, str]]] = {}
    for length, size, draw in product(lengths, tables, ("uniform", "sorted", "equal")):
        dtype, row = ("f32", length // 4) if length % 4 == 0 else ("ui8", length)
        shape = [max(tables[size] // length, 1)] + [row] * (row > 1)
        w = Workload(
            f"{length} B of {size}, {draw}",
            "take",
            dtype,
            shape,
            [min(1 << 20, (8 << 20) // length)],
            draw=draw,
        )
        if bench.chosen([w]):
            found.setdefault((length, size), []).append(
                (bench.race.run(w, ["gather", *peers], 3, 0.015).ratio(), draw)
            )
    rows = [
        [n, *("{:.2f} {}".format(*min(found[n, size])) if (n, size) in found else "-" for size in tables)]
        for n in lengths
    ]
    everything = [ratio for cell in found.values() for ratio, _ in cell]
    below = sum(ratio < 1 for ratio in everything)
    summary = f"Of {len(everything)} points, {below} are below 1. Their geometric mean is {geometric_mean(everything):.2f}.\n"
    return table(["row, bytes", *(f"table of {size}" for size in tables)], rows) + "\n" + summary


def fold(_: Bench) -> str:
    (ours, numpy), short, long = folding.fold_rows(), folding.infer_chain(1000), folding.infer_chain(10000)
    rows = [
        ["fold 8,192 rows of a 50257 x 768 resource", ours, f"{numpy:.2f} NumPy's take", ours / numpy],
        ["infer and canonicalise 10,000 ops", long, f"{short:.2f} for 1,000 ops", long / short],
    ]
    return table(["job", "ms", "beside, ms", "time ratio"], rows)


def growth(bench: Bench) -> str:
    """In a process of its own, since the tools' peak memory would count this one's."""
    command = [sys.executable, str(Path(__file__).with_name("growth.py")), "--only", bench.only]
    # A job that is over fails the script, and is still a result to report.
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout


SECTIONS = {
    f.__name__: f
    for f in (standard, one_thread, tiny_call, fusion, tables, readers, imports, scaling, fold, growth, sweep)
}
NEED_PEERS = {f.__name__ for f in (one_thread, tiny_call, fusion, sweep)}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a folder")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--peers", nargs="*", choices=contenders.PEERS, default=list(contenders.PEERS))
    parser.add_argument("--baseline", type=Path, metavar="BUILD_DIR", help="another build, to race against")
    parser.add_argument("--only", default="", help="a regular expression for workloads' names")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    if not options.peers and (comparing := NEED_PEERS.intersection(options.sections)):
        parser.error(f"with no peers, --sections must leave out {', '.join(sorted(comparing))}")
    if options.baseline and not (options.baseline / "lib/libgather.so").exists():
        parser.error(f"{options.baseline} has no lib/libgather.so")
    return options


def main() -> None:
    options = parse_options()
    options.out.mkdir(parents=True, exist_ok=True)
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    packages = Path(__file__).with_name("requirements.txt").read_text().split()
    installed = {each.name.lower().replace("_", "-"): each.version for each in distributions()}
    text = (
        f"{processor[0]}, {options.threads} threads; "
        + ", ".join(f"{name} {installed[name]}" for name in packages if name in installed)
        + ".\n"
    )
    with Race(our_contenders(options.peers) + options.peers, options.threads, options.baseline) as race:
        for name in options.sections:
            print(f"== {name}", file=sys.stderr)
            text += f"\n## {name}\n\n" + SECTIONS[name](
                Bench(race, options.peers, options.threads, options.only, options.out)
            )
            (options.out / "results.md").write_text(
                text + "".join(f"\nLeft out: {each}\n" for each in race.dropped)
            )
    print((options.out / "results.md").read_text())


if __name__ == "__main__":
    main()
