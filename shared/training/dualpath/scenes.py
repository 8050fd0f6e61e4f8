"""Images with their classes and depth: Cityscapes, or a folder of image/, label/ and depth/."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from covertlink.shared.errors import InputError
from covertlink.shared.link.geometry import SCENE
from covertlink.shared.media.folders import IMAGE_SUFFIXES, described, find_media
from covertlink.shared.media.maps import resized
from covertlink.shared.media.reading import Frames, open_video
from covertlink.shared.metrics.scenes import VOID
from covertlink.shared.provenance import fingerprint

NYUV2_CLASSES = (
    *("bed", "books", "ceiling", "chair", "floor", "furniture", "objects", "picture", "sofa"),
    *("table", "tv", "wall", "window"),
)
CITYSCAPES_CLASSES = {
    **{7: "road", 8: "sidewalk", 11: "building", 12: "wall", 13: "fence", 17: "pole"},
    **{19: "traffic light", 20: "traffic sign", 21: "vegetation", 22: "terrain", 23: "sky"},
    **{24: "person", 25: "rider", 26: "car", 27: "truck", 28: "bus", 31: "train"},
    **{32: "motorcycle", 33: "bicycle"},
}
NOMINAL_CAMERA = {"extrinsic": {"baseline": 0.209313}, "intrinsic": {"fx": 2262.52}}
FARTHEST_M = 200.0
"""Stereo says nothing useful beyond this."""

_Scene = tuple[Path, NDArray[np.integer], NDArray[np.floating]]


@dataclass(frozen=True)
class Scenes:
    """In memory, all at the size at which the first is encoded."""

    images: Tensor
    """uint8 (N, H, W, 3)."""
    labels: Tensor
    """uint8 (N, H, W), with 255 for void."""
    depths: Tensor
    """float32 (N, H, W), in metres, with 0 where it is unknown."""
    classes: tuple[str, ...]
    description: str

    def __len__(self) -> int:
        return len(self.images)

    def fingerprint(self) -> str:
        arrays = (tensor.contiguous().numpy() for tensor in (self.images, self.labels, self.depths))
        return fingerprint(
            [hashlib.sha256(array.data).hexdigest() for array in arrays], self.classes
        )

    def subset(self, which: Tensor | slice) -> "Scenes":
        arrays = self.images[which], self.labels[which], self.depths[which]
        return Scenes(*arrays, self.classes, self.description)

    def split(self) -> tuple["Scenes", "Scenes"]:
        """Nine tenths and one, cut in runs, since neighbouring files often show the same place."""
        held = torch.arange(len(self)) * min(100, len(self)) // len(self) % 10 == 1
        return self.subset(~held), self.subset(held)


def load_scenes(folder: Path, split: str, classes: Sequence[str] = ()) -> Scenes:
    """`split` applies to Cityscapes. A plain folder's classes are numbered, unless named here."""
    cityscapes = (folder / "leftImg8bit").is_dir()
    if not cityscapes and not (folder / "image").is_dir():
        raise InputError(f"{folder} needs image/, label/ and depth/, or Cityscapes' leftImg8bit/.")
    classes = list(CITYSCAPES_CLASSES.values()) if cityscapes else classes
    images, labels, depths, highest = list[Frames](), [], [], 0
    for path, label, depth in _cityscapes(folder, split) if cityscapes else _plain(folder):
        image = open_video(path)
        if not label.shape == depth.shape == (image.height, image.width):
            raise InputError(f"The label and depth of {path} must be grey images of its size.")
        highest = max(highest, int(label[label != VOID].max(initial=0)))
        if highest >= (len(classes) or VOID):
            raise InputError(f"The label of {path} has class {highest}, which has no name.")
        if not images:
            size = SCENE.padded_size(image.width, image.height)
        images.append(next(image.frames(size=size)))
        labels.append(resized(label.astype(np.uint8), size, smooth=False))
        depths.append(resized(depth.astype(np.float32), size, smooth=False))
    names = tuple(classes) or tuple(f"class {number}" for number in range(highest + 1))
    stacks = [torch.from_numpy(np.stack(arrays)) for arrays in (images, labels, depths)]
    return Scenes(stacks[0], stacks[1], stacks[2], names, described(folder, len(images)))


def _plain(folder: Path) -> Iterator[_Scene]:
    for path in find_media(folder / "image", IMAGE_SUFFIXES):
        name = path.relative_to(folder / "image").with_suffix(".png")
        depth = _read(folder / "depth" / name)
        if depth.itemsize < 2:
            raise InputError(f"{folder / 'depth' / name} must hold millimetres, in 16 bits.")
        yield path, _read(folder / "label" / name), depth / 1000


def _cityscapes(folder: Path, split: str) -> Iterator[_Scene]:
    numbers = np.full(256, VOID)
    numbers[list(CITYSCAPES_CLASSES)] = range(len(CITYSCAPES_CLASSES))
    for path in find_media(folder / "leftImg8bit" / split, IMAGE_SUFFIXES):
        stem = Path(split, path.parent.name, path.stem.removesuffix("_leftImg8bit"))
        ids = _read(folder / "gtFine" / f"{stem}_gtFine_labelIds.png")
        pixels = (_read(folder / "disparity" / f"{stem}_disparity.png") - 1.0) / 256
        calibration = folder / "camera" / f"{stem}_camera.json"
        camera = json.loads(calibration.read_bytes()) if calibration.exists() else NOMINAL_CAMERA
        metres = camera["extrinsic"]["baseline"] * camera["intrinsic"]["fx"] / pixels.clip(1e-6)
        yield path, numbers[ids.clip(0, 255)], np.where(metres < FARTHEST_M, metres, 0)


def _read(path: Path) -> NDArray[np.integer]:
    try:
        with Image.open(path) as image:
            return np.array(image)
    except OSError as error:
        raise InputError(f"{path} is missing or is not an image: {error}") from None
