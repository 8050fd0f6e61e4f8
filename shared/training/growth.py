"""Enlarges a trained `grid` codec, so that longer training starts from what it has learned."""

from typing import TypeVar

import torch
from torch import Tensor, nn

from covertlink.shared.codecs.grid import GatedBlock, GridCodec, GridConfig, zeroed

Codec = TypeVar("Codec", bound=GridCodec)


def grown(codec: Codec, **sizes: int) -> Codec:
    """A copy with at least these `GridConfig` widths and depths, and nearly the same output."""
    config = codec.config.model_dump()
    larger = type(codec)(GridConfig(**config | {k: max(v, config[k]) for k, v in sizes.items()}))
    with torch.no_grad():
        for name, value in codec.state_dict().items():
            if not name.startswith(("encoder.", "decoder.")):
                larger.state_dict()[name].copy_(value)
        _fill(larger.encoder, codec.encoder)
        _fill(larger.decoder, codec.decoder)
    return larger


def _fill(new: nn.Sequential, old: nn.Sequential) -> None:
    """New channels keep their random inputs, and reach the old ones only through zeros."""
    (first, *blocks, last), (old_first, *old_blocks, old_last) = new.children(), old.children()
    _corner(first, old_first)
    _corner(last, old_last)
    for block in blocks:
        assert isinstance(block, GatedBlock)
        zeroed(block.project)
    for block, source in zip(blocks, old_blocks, strict=False):
        assert isinstance(block, GatedBlock) and isinstance(source, GatedBlock)
        width, wider = source.project.in_features, block.project.in_features
        _corner(block.project, source.project)
        _corner(block.norm, source.norm)
        # New gates repeat old ones, which keeps the statistics that the norm takes over them.
        rows = torch.cat([torch.arange(width), width + torch.arange(wider) % width])
        targets = torch.cat([torch.arange(width), wider + torch.arange(wider)])
        for name in ("expand.weight", "expand.bias", "spatial.weight", "spatial.bias"):
            target = block.get_parameter(name)
            target[targets] = _padded(source.get_parameter(name)[rows], target[targets])


def _corner(new: nn.Module, old: nn.Module) -> None:
    for target, source in zip(new.parameters(), old.parameters(), strict=True):
        target[: len(source)] = _padded(source, target[: len(source)])


def _padded(source: Tensor, like: Tensor) -> Tensor:
    result = torch.zeros_like(like)
    result[tuple(slice(size) for size in source.shape)] = source
    return result
