"""The modules. Each is PyTorch's own class with another `forward`, so their state is the same."""

from typing import Any, TypeVar

from torch import Tensor, nn

from gather.torch import _functional

Model = TypeVar("Model", bound=nn.Module)


class Embedding(nn.Embedding):
    """`torch.nn.Embedding`, but for `max_norm` and `scale_grad_by_freq`, which are refused.

    >>> gather.torch.Embedding(10, 4)(torch.tensor([[1, 2, 9]])).shape
    torch.Size([1, 3, 4])
    """

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        _functional.refuse_what_we_lack(self.max_norm, self.scale_grad_by_freq)

    def forward(self, input: Tensor) -> Tensor:
        return _functional.embedding(
            input,
            self.weight,
            self.padding_idx,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.sparse,
        )


class EmbeddingBag(nn.EmbeddingBag):
    """`torch.nn.EmbeddingBag`, but for `max_norm` and `scale_grad_by_freq`, which are refused.

    >>> gather.torch.EmbeddingBag(10, 4, mode="sum")(torch.tensor([1, 2, 9]), torch.tensor([0, 2])).shape
    torch.Size([2, 4])
    """

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        _functional.refuse_what_we_lack(self.max_norm, self.scale_grad_by_freq)

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        return _functional.embedding_bag(
            input,
            self.weight,
            offsets,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.mode,
            self.sparse,
            per_sample_weights,
            self.include_last_offset,
            self.padding_idx,
        )


REPLACEMENTS: dict[type, type[nn.Module]] = {nn.Embedding: Embedding, nn.EmbeddingBag: EmbeddingBag}


def swap(model: Model) -> Model:
    """Turns each `torch.nn.Embedding` and `EmbeddingBag` in the model into ours, in place, and gives the model.

    Parameters, tied weights and hooks stay. Subclasses are left alone, since they have their own `forward`.

    >>> type(gather.torch.swap(torch.nn.Sequential(torch.nn.Embedding(10, 4)))[0]) is gather.torch.Embedding
    True
    """
    found: dict[str, Any] = {name: each for name, each in model.named_modules() if type(each) in REPLACEMENTS}
    for name, each in found.items():
        try:
            _functional.refuse_what_we_lack(each.max_norm, each.scale_grad_by_freq)
        except ValueError as problem:
            raise ValueError(f"{name or 'the model'}: {problem}") from None
    for each in found.values():
        each.__class__ = REPLACEMENTS[type(each)]
    return model
