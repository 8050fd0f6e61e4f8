"""Fills the gated ResNet-34 with ImageNet weights from the model hub."""

import re

from covertlink.shared.schemes.dualpath.resnet import DEPTHS, GatedResNet
from covertlink.shared.weights.hub import fetch

REPOSITORY = "timm/resnet34.a1_in1k"
PARTS = {
    "conv1": "branch.0.0",
    "bn1": "branch.0.1",
    "conv2": "branch.2.0",
    "bn2": "branch.2.1",
    "downsample": "shortcut",
}


def load_imagenet(resnet: GatedResNet) -> None:
    state = fetch(REPOSITORY)
    resnet.load_state_dict({_ours(k): v for k, v in state.items() if not k.startswith("fc.")})


def _ours(name: str) -> str:
    if found := re.fullmatch(r"layer(\d)\.(\d)\.(\w+)\.(.+)", name):
        stage, block, part, rest = found.groups()
        return f"blocks.{sum(DEPTHS[: int(stage) - 1]) + int(block)}.{PARTS[part]}.{rest}"
    return name.replace("conv1", "stem.0.0").replace("bn1", "stem.0.1")
