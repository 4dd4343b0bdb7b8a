"""PyTorch's embedding modules on our kernels, and a back end for `torch.compile`.

Importing this registers the ops in `torch.ops.gather`, which a saved `torch.export` program needs.
"""

from gather.torch._backend import backend
from gather.torch._modules import Embedding, EmbeddingBag, swap

__all__ = ["Embedding", "EmbeddingBag", "backend", "swap"]
