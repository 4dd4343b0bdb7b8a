"""Saves GPT-2's embedding table, a sentence's tokens and NumPy's lookup, in the current folder."""

import sys

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from tokenizers import Tokenizer

MODEL = "openai-community/gpt2"
table = safe_open(hf_hub_download(MODEL, "model.safetensors"), "numpy").get_tensor("wte.weight")
tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
tokens = np.array(tokenizer.encode(sys.argv[1]).ids, np.int64)
np.save("table.npy", table)
np.save("tokens.npy", tokens)
np.save("numpy.npy", table[tokens])
