"""Two real models give the same bits through gather as in eager PyTorch. It needs transformers, and downloads them."""

import copy
import unittest

import gather.torch
import torch
import transformers

SENTENCES = ["Every framework's gather differs in its axis.", "Ports break on those small differences, too."]


class Models(unittest.TestCase):
    def compare(self, name, kind):
        model = kind.from_pretrained(name).eval()
        inputs = transformers.AutoTokenizer.from_pretrained(name)(
            SENTENCES, max_length=9, truncation=True, return_tensors="pt"
        )

        def step(runner):
            runner.zero_grad()
            result = runner(**inputs)[0]
            result.square().mean().backward()
            return [result, *(each.grad.clone() for each in runner.parameters() if each.grad is not None)]

        expected, swapped = step(model), gather.torch.swap(copy.deepcopy(model))
        with self.assertLogs("gather.torch") as logs:
            compiled = step(torch.compile(model, backend="gather", fullgraph=True))
        print(name, *logs.output, sep="\n  ")
        self.assertGreaterEqual(sum("is sent" in line for line in logs.output), 2)
        for found in (compiled, step(swapped)):
            torch.testing.assert_close(found, expected, rtol=0, atol=0)
        program = torch.export.export(swapped, (), {**inputs, "use_cache": False})
        self.assertIn("gather.take", program.graph_module.code)
        self.assertTrue(torch.equal(program.module()(**inputs, use_cache=False)[0], expected[0]))

    def test_distilgpt2(self):
        self.compare("distilbert/distilgpt2", transformers.AutoModelForCausalLM)

    def test_minilm(self):
        self.compare("sentence-transformers/all-MiniLM-L6-v2", transformers.AutoModel)


if __name__ == "__main__":
    unittest.main()
