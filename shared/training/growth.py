"""Deepens a trained `grid` codec, so that longer training starts from what it has learned."""

from torch import nn

from covertlink.shared.codecs.grid import GatedBlock, GridCodec, zeroed


def deepen(codec: GridCodec, encoder_depth: int, decoder_depth: int) -> None:
    """Adds blocks, up to these depths. They start as the identity, so the output is the same."""
    config = codec.config
    codec.config = config.model_copy(
        update={
            "encoder_depth": _extended(codec.encoder, config.encoder_width, encoder_depth),
            "decoder_depth": _extended(codec.decoder, config.decoder_width, decoder_depth),
        }
    )


def _extended(network: nn.Sequential, width: int, depth: int) -> int:
    while len(network) - 2 < depth:
        block = GatedBlock(width)
        zeroed(block.project)
        network.insert(len(network) - 1, block)
    return len(network) - 2
