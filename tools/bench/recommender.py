"""A model of DLRM's shape, and a whole step of it in each form that PyTorch can run."""

import copy
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gather.torch
import torch
from race import Call
from torch import Tensor, nn

# Criteo's 26 features have tables from tens of rows to millions.
TABLE_ROWS = [round(100 * 10_000 ** (i / 25)) for i in range(26)]
WIDTH, DENSE_FEATURES, BAG_LENGTH = 64, 13, 40

FORMS: dict[str, Callable[[nn.Module], Any]] = {
    "eager": lambda model: model,
    "Inductor": torch.compile,
    'backend="gather"': partial(torch.compile, backend="gather"),
    "with the rest by Inductor": partial(torch.compile, backend="gather", options={"rest": "inductor"}),
    "`swap`": gather.torch.swap,
}


class Recommender(nn.Module):
    def __init__(self, is_sparse: bool) -> None:
        super().__init__()
        self.tables = nn.ModuleList(
            nn.EmbeddingBag(rows, WIDTH, mode="sum", sparse=is_sparse) for rows in TABLE_ROWS
        )
        for weight in self.tables.parameters():
            nn.init.normal_(weight, std=0.01)
        self.bottom = nn.Sequential(
            nn.Linear(DENSE_FEATURES, 128), nn.ReLU(), nn.Linear(128, WIDTH), nn.ReLU()
        )
        pairs = (len(TABLE_ROWS) + 1) ** 2
        self.top = nn.Sequential(nn.Linear(WIDTH + pairs, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, dense: Tensor, indices: list[Tensor], offsets: Tensor) -> Tensor:
        own = self.bottom(dense)
        bags = [table(each, offsets) for table, each in zip(self.tables, indices, strict=True)]
        features = torch.stack([own, *bags], 1)
        products = torch.bmm(features, features.transpose(1, 2)).flatten(1)
        return self.top(torch.cat([own, products], 1)).squeeze(1)


def make_batch(size: int) -> tuple[Tensor, list[Tensor], Tensor]:
    indices = [torch.randint(rows, (size * BAG_LENGTH,)) for rows in TABLE_ROWS]
    return torch.randn(size, DENSE_FEATURES), indices, torch.arange(size) * BAG_LENGTH


def infer(model: Any, batch: tuple[Any, ...]) -> Tensor:
    with torch.no_grad():
        return model(*batch)


def train(model: Any, batch: tuple[Any, ...], optimiser: torch.optim.Optimizer) -> Tensor:
    optimiser.zero_grad()
    loss = nn.functional.binary_cross_entropy_with_logits(model(*batch), (batch[0][:, 0] > 0).float())
    loss.backward()
    optimiser.step()
    return loss.detach()


def verified_steps(original: Recommender, batch: tuple[Any, ...], trains: bool) -> dict[str, Call]:
    """Each form has its own copy, whose results and weights after two steps must be eager's."""
    torch.compiler.reset()
    steps: dict[str, Call] = {}
    expected = None
    for name, prepare in FORMS.items():
        model = copy.deepcopy(original)
        optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
        step = partial(train, optimiser=optimiser) if trains else infer
        call = partial(step, prepare(model), batch)
        try:
            found = [call(), call(), *model.parameters()]
        except torch._dynamo.exc.BackendCompilerFailed as problem:
            print(f"{name} is left out: {str(problem)[:200]}", file=sys.stderr)
            continue
        expected = expected or found
        torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-6)
        steps[name] = call
    return steps


def contests() -> Iterator[tuple[str, dict[str, Call]]]:
    torch.manual_seed(0)
    dense, sparse = Recommender(is_sparse=False), Recommender(is_sparse=True)
    for size in (128, 2048):
        batch = make_batch(size)
        yield f"inference, batch {size}", verified_steps(dense, batch, trains=False)
        yield f"training, sparse, batch {size}", verified_steps(sparse, batch, trains=True)
    yield f"training, dense, batch {size}", verified_steps(dense, batch, trains=True)
