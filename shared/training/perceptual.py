"""The perceptual loss: the first 16 layers of an ImageNet VGG-16."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from covertlink.shared.schemes.dualpath.encoder import IMAGENET
from covertlink.shared.weights.hub import fetch

REPOSITORY = "timm/vgg16.tv_in1k"
STAGES = ((3, 64, 64), (64, 128, 128), (128, 256, 256, 256))


class PerceptualLoss(nn.Module):
    """One half of equation 3."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for widths in STAGES:
            for inputs, outputs in pairwise(widths):
                layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU()]
            layers.append(nn.MaxPool2d(2))
        self.features = nn.Sequential(*layers[:16])
        whole = fetch(REPOSITORY)
        self.load_state_dict({name: whole[name] for name in self.state_dict()})
        self.requires_grad_(False)

    def forward(self, predicted: Tensor, truth: Tensor) -> Tensor:
        """Both are (N, H, W, 3) in [0, 1]."""
        with torch.no_grad():
            target = self._phi(truth)
        return F.mse_loss(self._phi(predicted), target)

    def _phi(self, images: Tensor) -> Tensor:
        mean, spread = images.new_tensor(IMAGENET)
        features: Tensor = self.features(((images - mean) / spread).permute(0, 3, 1, 2))
        return features
