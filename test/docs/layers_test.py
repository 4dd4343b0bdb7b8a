# UNSUPPORTED: sanitized
# RUN: %python %s
"""The code depends one way, in the order that the manual gives its folders and rooms."""

import re
import subprocess
import unittest
from graphlib import TopologicalSorter

from gather_api import BUILD
from helpers import ROOT

MANUAL = (ROOT / "docs/architecture.md").read_text()


def levels(heading):
    """For each folder in a section's table, the number of its row."""
    rows = re.findall(r"^\| (`[^|]*`) \|", MANUAL.split(f"## {heading}\n")[1].split("\n## ")[0], re.MULTILINE)
    return {name: level for level, row in enumerate(rows) for name in re.findall(r"`(\w+)/`", row)}


FOLDERS, ROOMS = levels("Folders"), levels("The rooms of passes/")
INCLUDES = {
    str(path.relative_to(ROOT)): re.findall(rf'#include "((?:{"|".join(FOLDERS)})/.*)"', path.read_text())
    for folder in FOLDERS
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".c", ".h", ".cpp")
}


def may_use(user, used):
    if (user, used) == ("tools/opt.cpp", "lib/mlir/source.h"):
        return True  # it parses for itself, under the library's limits
    user, used = user.split("/"), used.split("/")
    if user[:2] in (["lib", "runtime"], ["lib", "python"]):
        return used[:2] == user[:2]
    if user[0] == used[0] == "passes":
        return user[1] == used[1] or ROOMS[used[1]] < ROOMS[user[1]]
    return user[0] == used[0] or (user[0] != "tools" and FOLDERS[used[0]] < FOLDERS[user[0]])


def calls():
    """From each C file to those that define what it uses. The C++ shim exists to call back."""
    defined, wanted = {}, {}
    for source in INCLUDES:
        compiled = BUILD / "CMakeFiles/gather_dialect_objects.dir" / f"{source}.o"
        if source.endswith(".c") and compiled.exists():
            listed = subprocess.check_output(["llvm-nm", "--extern-only", compiled], text=True)
            symbols = [line.split()[-2:] for line in listed.splitlines()]
            defined |= {name: source for kind, name in symbols if kind != "U"}
            wanted[source] = [name for kind, name in symbols if kind == "U"]
    return {source: {defined[name] for name in names if name in defined} for source, names in wanted.items()}


class Layers(unittest.TestCase):
    def test_the_manual_lists_every_room_and_no_file_is_loose(self):
        self.assertEqual({path.name for path in (ROOT / "passes").iterdir()}, set(ROOMS))

    def test_includes_and_calls_go_one_way(self):
        for graph in (INCLUDES, calls()):
            self.assertGreater(len(graph), 50)
            self.assertEqual([(a, b) for a in graph for b in graph[a] if not may_use(a, b)], [])

    def test_no_files_include_each_other(self):
        modules = {}
        for path, headers in INCLUDES.items():
            stem = path.rpartition(".")[0]
            modules.setdefault(stem, set()).update({header.rpartition(".")[0] for header in headers} - {stem})
        TopologicalSorter(modules).prepare()

    def test_no_files_call_each_other(self):
        TopologicalSorter(calls()).prepare()


unittest.main()
