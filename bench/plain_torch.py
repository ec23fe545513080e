"""Matchstick's layers as PyTorch modules, whose tensors have the names that Matchstick saves."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

Block = dict[str, Any]

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "swish": functional.silu,
    "softsign": functional.softsign,
    "softsign_sigmoid": lambda x: 0.5 - 0.5 * functional.softsign(x),
    "softmax": lambda x: x.softmax(dim=1),
    "gelu": functional.gelu,
    "leaky_relu": functional.leaky_relu,
    "softplus": functional.softplus,
    "exp": torch.exp,
}
HASH_PRIMES = (1, 2654435761, 805459861, 3674653429)


class Function(nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)


class Residual(nn.Module):
    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, x: Tensor) -> Tensor:
        inner: Tensor = self.layers(x)
        return x + inner


class Encoding(nn.Module):
    """Takes each input from its range in `sample` to [0, 1], and then encodes it."""

    def __init__(self, block: Block, sample: Tensor) -> None:
        super().__init__()
        self.block = block
        low, high = sample.aminmax(dim=0)
        self.shift = nn.Parameter(-low, requires_grad=False)
        self.scale = nn.Parameter(1 / (high - low), requires_grad=False)

    def to_unit_range(self, x: Tensor) -> Tensor:
        return (x + self.shift) * self.scale


class Fourier(Encoding):
    def forward(self, x: Tensor) -> Tensor:
        frequencies = math.pi * 2.0 ** torch.arange(self.block["frequencies"])
        angles = self.to_unit_range(x)[:, :, None] * frequencies
        return torch.stack([angles.sin(), angles.cos()], dim=3).flatten(1)


class HashGrid(Encoding):
    def __init__(self, block: Block, sample: Tensor) -> None:
        super().__init__(block, sample)
        self.resolutions = [
            int(block["base_resolution"] * block["growth"] ** level)
            for level in range(block["levels"])
        ]
        corners = [(resolution + 1) ** sample.shape[1] for resolution in self.resolutions]
        self.sizes = [
            2 ** min(math.ceil(math.log2(count)), block["log2_size"]) for count in corners
        ]
        self.table = nn.Parameter(torch.randn(sum(self.sizes), block["features"]))

    def forward(self, x: Tensor) -> Tensor:
        dimensions = x.shape[1]
        levels = []
        for resolution, table in zip(self.resolutions, self.table.split(self.sizes), strict=True):
            position = self.to_unit_range(x) * resolution
            fraction = position - position.floor()
            features = torch.zeros(len(x), table.shape[1])
            for offsets in itertools.product([0, 1], repeat=dimensions):
                upper = torch.tensor(offsets)
                corner = position.floor().long() + upper
                row = torch.zeros(len(x), dtype=torch.long)
                for d in range(dimensions):
                    if (resolution + 1) ** dimensions > len(table):
                        row = row ^ (corner[:, d] * HASH_PRIMES[d])
                    else:
                        row = row + corner[:, d] * (resolution + 1) ** d
                share = torch.where(upper == 1, fraction, 1 - fraction).prod(dim=1, keepdim=True)
                features = features + share * table[row % len(table)]
            levels.append(features)
        return torch.cat(levels, dim=1)


def module(block: Block, sample: Tensor) -> nn.Module:
    """Makes the layer that a config's block describes, for inputs such as `sample`."""
    match block:
        case {"type": "dense"}:
            return nn.Linear(sample.shape[1], block["units"]).requires_grad_(
                not block.get("frozen")
            )
        case {"type": "layer_norm"}:
            return nn.LayerNorm(sample.shape[1])
        case {"type": "residual"}:
            return Residual(sequence(block["layers"], sample))
        case {"type": "fourier"}:
            return Fourier(block, sample)
        case {"type": "hash_grid"}:
            return HashGrid(block, sample)
        case {"type": "sine"}:
            return Function(lambda x: torch.sin(block["frequency"] * x))
        case {"negative_slope": slope}:
            return nn.LeakyReLU(slope)
    return Function(ACTIVATIONS[block["type"]])


def sequence(blocks: list[Block], sample: Tensor) -> nn.Sequential:
    layers = nn.Sequential()
    for block in blocks:
        layers.append(module(block, layers(sample).detach()))
    return layers
