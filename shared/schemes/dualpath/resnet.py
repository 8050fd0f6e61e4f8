"""ResNet-34 with a select-or-skip gate on each of its 16 blocks (equations 1 and 2)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

DEPTHS = (3, 4, 6, 3)
BLOCKS = sum(DEPTHS)

Stages = tuple[int, int, int, int]


def _normalized(inputs: int, outputs: int, kernel: int, stride: int, dilation: int) -> nn.Module:
    padding = dilation * (kernel // 2)
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class GatedResidual(nn.Module):
    """u·F(x) + x. A block that changes the shape keeps its projection when it is skipped."""

    def __init__(self, inputs: int, outputs: int, stride: int, dilation: int) -> None:
        super().__init__()
        self.branch: nn.Module = nn.Sequential(
            _normalized(inputs, outputs, 3, stride, dilation),
            nn.ReLU(inplace=True),
            _normalized(outputs, outputs, 3, 1, dilation),
        )
        self.shortcut = (
            nn.Identity() if inputs == outputs else _normalized(inputs, outputs, 1, stride, 1)
        )

    def forward(self, features: Tensor, gates: Tensor) -> Tensor:
        """`features` stacks one batch for each of the one or two gates."""
        shortcut: Tensor = self.shortcut(features)
        if gates.requires_grad:
            share = gates.repeat_interleave(len(features) // len(gates)).to(shortcut)
            return F.relu(torch.addcmul(shortcut, self.branch(features), share.view(-1, 1, 1, 1)))
        if gates.all():
            return F.relu(shortcut + self.branch(features), inplace=True)
        paths = zip(features.chunk(len(gates)), shortcut.chunk(len(gates)), gates, strict=True)
        return F.relu(torch.cat([s + self.branch(x) if on else s for x, s, on in paths]))


class GatedResNet(nn.Module):
    def __init__(self, width: int, strides: Stages, dilations: Stages) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            _normalized(3, width, 7, 2, 1), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)
        )
        self.blocks = nn.ModuleList()
        self.widths = [width << stage for stage in range(len(DEPTHS))]
        for outputs, depth, stride, dilation in zip(
            self.widths, DEPTHS, strides, dilations, strict=True
        ):
            self.blocks.append(GatedResidual(width, outputs, stride, dilation))
            self.blocks.extend(
                GatedResidual(outputs, outputs, 1, dilation) for _ in range(depth - 1)
            )
            width = outputs

    def prune(self, gates: Tensor) -> None:
        """Drops the weights of each block that no path executes."""
        for block, used in zip(self.blocks, gates.any(0), strict=True):
            if not used:
                block.branch = nn.Identity()

    def forward(self, images: Tensor, gates: Tensor) -> list[Tensor]:
        """Each stage's output, for (paths, 16) gates.

        The paths share one batch up to the first block where they differ, and are stacked after it.
        """
        features, outputs, apart = self.stem(images), [], False
        for block, gate in zip(self.blocks, gates.T, strict=True):
            if not apart and (gate.requires_grad or (gate != gate[0]).any()):
                features, apart = torch.cat([features] * len(gate)), True
            features = block(features, gate if apart else gate[:1])
            outputs.append(features)
        return [outputs[sum(DEPTHS[: stage + 1]) - 1] for stage in range(len(DEPTHS))]
