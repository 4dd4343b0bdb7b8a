# RUN: %python %s "%cc" "%runtime"
"""A header with the wrong object, or an object with too old a runtime, fails and says so."""

import shlex
import subprocess
import sys
import unittest

from gather_api import BUILD, single_op
from helpers import PLAIN_ENVIRONMENT, InEmptyFolder, tool

CC, RUNTIME = (shlex.split(words) for words in sys.argv[1:])
CALLER = """
#include "made.h"
#include "test/support/compiled.h"
int main(void) {
  float table[8] = {0, 10, 20, 30}, found[2];
  int64_t ids[] = {3, 1};
  DLTensor inputs[] = {TENSOR(table, DTYPE(kDLFloat, 32), 4), TENSOR(ids, DTYPE(kDLInt, 64), 2)};
  GatherStatus status;
  if (gather_entry_call(main_entry(), &(GatherCall){2, inputs, 1, &TENSOR(found, inputs->dtype, 2)}, &status))
    puts(status.message);
  else
    printf("%g %g\\n", found[0], found[1]);
}
"""
TAKE = single_op("gather.take %0[%1]", ["tensor<4xf32>", "tensor<?xi64>"], "tensor<?xf32>")


def run(*command, **options):
    return subprocess.run(
        command, capture_output=True, text=True, env=PLAIN_ENVIRONMENT, check=False, **options
    )


class Stamps(InEmptyFolder):
    def setUp(self):
        super().setUp()
        tool("gather-compile", "-", "-o", "made.o", "--header", "made.h", given=TAKE)
        self.assertEqual(run(*CC, "-I.", "-c", "-xc", "-", "-o", "caller.o", input=CALLER).stderr, "")

    def outcome(self, text, *flags, runtime=RUNTIME):
        tool("gather-compile", "-", "-o", "made.o", *flags, given=text)
        self.assertEqual(run(*CC, "caller.o", "made.o", *runtime, "-o", "caller").stderr, "")
        return run("./caller").stdout

    def test_another_object_of_the_same_signature_runs(self):
        self.assertEqual(self.outcome(TAKE.replace("]", "] wrap_negative"), "--cpu", "native"), "30 10\n")

    def test_the_wrong_object(self):
        reads_a_size = TAKE.replace(
            "  %r0 =",
            "  %c = arith.constant 0 : index\n  %n = tensor.extract %1[%c] : tensor<?xi64>\n"
            "  %i = tensor.from_elements %n : tensor<1xi64>\n  %j = tensor.cast %i : tensor<1xi64> to tensor<?xi64>\n  %r0 =",
        ).replace("%0[%1]", "%0[%j]")
        for text, flags, difference in [
            (TAKE.replace("4xf32", "400xf32"), [], "(tensor<400xf32>"),
            (TAKE.replace("i64", "i32"), [], "tensor<?xi32>"),
            (TAKE.replace("f32", "f64"), [], "-> (tensor<?xf64>)"),
            (TAKE.replace("%1: ", "%2: f32, %1: "), [], ", f32, "),
            (TAKE, ["--target", "vulkan"], "on vulkan"),
            (reads_a_size, [], "shapes that need data"),
        ]:
            in_object, in_header = self.outcome(text, *flags).split(", but the header has ")
            self.assertIn("the header was not made with this object", in_object)
            self.assertIn(difference, in_object)
            self.assertEqual(in_header, "@main(tensor<4xf32>, tensor<?xi64>) -> (tensor<?xf32>) on cpu\n")

    def test_a_runtime_that_checks_no_stamps(self):
        archive = BUILD / "lib/libgather_runtime.a"
        run("llvm-objcopy", "--redefine-sym=gather_runtime_check_stamp=absent", archive, "old.a")
        self.assertIn("newer than this runtime", self.outcome(TAKE, runtime=["old.a", *RUNTIME[1:]]))


unittest.main(argv=sys.argv[:1])
