"""Surveys two real models, and accounts for each of their gathers. It downloads them, so CI leaves it out."""

import json
import unittest

from huggingface_hub import hf_hub_download
from survey_support import CommandTest


class RealModels(CommandTest):
    def check(self, repository, gathers, fold):
        path = hf_hub_download(repository, "onnx/model.onnx")
        totals = self.survey(path)["totals"]
        print(repository, json.dumps(totals))
        counts = [totals[key] for key in ("gathers", "agree", "fold", "stay")]
        self.assertEqual(counts, [gathers, gathers, fold, gathers - fold])
        self.assertEqual(len(self.convert_for_the_tools(path)), gathers)

    def test_minilm(self):
        self.check("Xenova/all-MiniLM-L6-v2", gathers=52, fold=49)

    def test_kokoro(self):
        self.check("onnx-community/Kokoro-82M-v1.0-ONNX", gathers=121, fold=110)


if __name__ == "__main__":
    unittest.main()
