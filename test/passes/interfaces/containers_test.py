# RUN: %python %s
"""Each pass reaches a gather wherever it is, or says why it cannot, and leaves IR that verifies."""

import subprocess
import unittest

from gather_api import BUILD
from helpers import LLVM_TOOLS

ARGUMENTS = "%t: tensor<6x4xf32>, %i: tensor<8xi64>, %g: tensor<8x4xf32>"
OPS = """
  %r = gather.take %t[%i] : (tensor<6x4xf32>, tensor<8xi64>) -> tensor<*xf32>
  %d = gather.take_grad %g, %t[%i] : (tensor<8x4xf32>, tensor<6x4xf32>, tensor<8xi64>) -> tensor<6x4xf32>
  %rows, %values = gather.sparse_grad %g, %t[%i]
      : (tensor<8x4xf32>, tensor<6x4xf32>, tensor<8xi64>) -> (tensor<?xi64>, tensor<?x4xf32>)
  "x.use"(%r, %d, %rows, %values) : (tensor<*xf32>, tensor<6x4xf32>, tensor<?xi64>, tensor<?x4xf32>) -> ()
"""
FUNCTION = f"func.func @f({ARGUMENTS}) {{ {OPS} return }}"
MADE = '%t, %i, %g = "x.make"() : () -> (tensor<6x4xf32>, tensor<8xi64>, tensor<8x4xf32>)'
YIELD = '"x.yield"() : () -> ()'
CONTAINERS = {
    "function": FUNCTION,
    "inner module": f"module @inner {{ {FUNCTION} }}",
    "gpu.module": f"gpu.module @m {{ {FUNCTION} }}",
    "another kind of function": f"ml_program.func @f({ARGUMENTS}) {{ {OPS} ml_program.return }}",
    "no function": MADE + OPS,
    "unknown region": f'func.func @f({ARGUMENTS}) {{ "x.region"() ({{ {OPS} {YIELD} }}) : () -> () return }}',
    "two regions": f'"x.pair"() ({{ {MADE} {OPS} {YIELD} }}, {{ {MADE} {OPS} {YIELD} }}) : () -> ()',
    "known region": f"func.func @f({ARGUMENTS}) {{ %token = async.execute {{ {OPS} async.yield }} return }}",
    "several blocks": f"func.func @f({ARGUMENTS}) {{ {OPS} cf.br ^next ^next: {OPS.replace('%r', '%s').replace('%d', '%e').replace('%v', '%w')} return }}",
}


def opt(text, passes):
    plugin = f"--load-dialect-plugin={BUILD / 'lib/libGatherPlugin.so'}"
    flags = [plugin, "--allow-unregistered-dialect", f"--pass-pipeline=builtin.module({passes})"]
    return subprocess.run(
        [LLVM_TOOLS / "mlir-opt", *flags], input=text, capture_output=True, text=True, check=False
    )


class Containers(unittest.TestCase):
    def succeed(self, text, passes):
        done = opt(text, passes)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_the_lowerings_leave_no_gather(self):
        for name, text in CONTAINERS.items():
            for lowering in ("gather-to-loops", "gather-to-loops{abort}", "gather-to-linalg"):
                with self.subTest(name=name, lowering=lowering):
                    self.assertNotRegex(self.succeed(text, lowering), r"gather\.(take|sparse)")

    def test_inference_reaches_each(self):
        for name, text in CONTAINERS.items():
            with self.subTest(name):
                self.assertNotRegex(self.succeed(text, "gather-infer-shapes"), r"gather\.take .*\*xf32")

    def test_passes_nest(self):
        tidying = "gather-import,gather-infer-shapes,gather-strip-bounds,gather-fuse,gather-fold"
        for anchor, text in [
            ("func.func({})", FUNCTION),
            ("gpu.module({})", CONTAINERS["gpu.module"]),
            ("ml_program.func({})", CONTAINERS["another kind of function"]),
        ]:
            self.assertRegex(self.succeed(text, anchor.format(tidying)), r"gather\.take .*> tensor<8x4xf32>")
            for lowering in ("gather-to-loops", "gather-to-linalg"):
                lowered = self.succeed(text, anchor.format(lowering))
                self.assertNotRegex(lowered, r"gather\.(take|sparse)|call @")

    def test_threads_and_messages_where_the_module_is_in_reach(self):
        for name in ("function", "inner module", "another kind of function", "known region"):
            self.assertIn("call @gather_runtime_fail", self.succeed(CONTAINERS[name], "gather-to-loops"))
        nested = self.succeed(FUNCTION, "func.func(gather-to-loops)")
        self.assertRegex(nested, r"cf\.assert .*indices\[\?\] = \? is not in \[0, 6\)")

    def test_a_pass_on_whole_modules_says_so(self):
        for name in ("gather-differentiate", "gather-to-gpu", "gather-to-llvm", "gather-to-loops{entries}"):
            self.assertIn("works on a whole 'builtin.module'", opt(FUNCTION, f"func.func({name})").stderr)

    def test_entries_say_what_they_drop(self):
        done = opt(CONTAINERS["gpu.module"], "gather-to-loops{entries}")
        self.assertIn("this is dropped with its gather ops", done.stderr)


unittest.main()
