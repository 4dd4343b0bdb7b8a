# UNSUPPORTED: sanitized
# RUN: %python %s
"""The manual's examples give what it says, its links lead somewhere, and it has every rule."""

import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

from gather_api import BUILD
from helpers import ROOT, InEmptyFolder, tool

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    found = [
        b for page in PAGES for b in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    ]
    assert len(found) > 3
    return found


def rules_in(*paths):
    return {rule for path in paths for rule in re.findall(r"rule ([A-Z]\d)", path.read_text())}


class Manual(InEmptyFolder):
    def test_ir(self):
        """A block that is no function ends with an op whose result is %r, and what that gives."""
        for block in blocks("mlir"):
            if block.startswith("func.func"):
                tool("gather-opt", given=block)
                continue
            result, expected = re.search(r"(tensor<[^<]*>)\)?\n// gives (.*)", block).groups()
            text = f"func.func @main() -> {result} {{\n{block}return %r : {result}\n}}"
            printed = tool("gather-run", "-", "--check", given=text).splitlines()
            self.assertEqual("".join(printed[1:-1]), expected)

    def test_commands(self):
        """Three dots stand for any text."""
        for name, target in [
            ("docs", ROOT / "docs"),
            ("lib", ROOT / "lib"),
            ("build", BUILD),
            ("python3", sys.executable),
        ]:
            Path(name).symlink_to(target)
        environment = os.environ | {"PATH": os.getcwd() + os.pathsep + os.environ["PATH"]}
        for block in blocks("console"):
            for command, expected in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
                printed = subprocess.run(
                    command,
                    shell=True,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                    env=environment,
                    check=False,
                ).stdout
                self.assertRegex(
                    printed, r"(?s)\A" + ".*".join(map(re.escape, expected.split("..."))) + r"\Z", command
                )

    def test_links(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
                text = (page.parent / path if path else page).read_text()
                headings = re.findall(r"^#+ (.*)", text.lower().replace("`", ""), re.MULTILINE)
                headings = [heading.replace(" ", "-") for heading in headings]
                self.assertIn(anchor, ["", *headings], page)

    def test_imported_ops(self):
        page = set(re.findall(r"`([\w.]+)`", (ROOT / "docs/frameworks.md").read_text()))
        sources = "".join(path.read_text() for path in ROOT.glob("passes/import/**/*.c"))
        rows = "".join(re.findall(r"(?s)\nconst ImportRow \w+\[\] = (.*?)\n};", sources))
        names = re.findall(r'\n    (?:\{|\w+\((?:\w+, )?)"([\w.]+)"', rows)
        self.assertGreater(len(names), 150)
        short = {name: re.sub(r"^(stablehlo|torch\.aten|torch)\.", "", name) for name in names}
        self.assertEqual([name for name in names if not {name, short[name]} & page], [])

    def test_rules(self):
        listed = set(re.findall(r"^\| ([A-Z]\d) \|", (ROOT / "docs/ops.md").read_text(), re.MULTILINE))
        self.assertEqual(listed, rules_in(*ROOT.glob("dialect/*")))
        self.assertEqual(listed, rules_in(ROOT / "test/dialect/rules.mlir"))


unittest.main()
