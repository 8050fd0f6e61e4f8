"""Scores for segmentation and depth, over all the labelled pixels of all the images added."""

import numpy as np
from numpy.typing import NDArray

VOID = 255
THRESHOLDS = {"delta_1": 1.25, "delta_2": 1.25**2, "delta_3": 1.25**3}


class SegmentationScore:
    def __init__(self, classes: int) -> None:
        self.confusion = np.zeros((classes, classes), np.int64)

    def add(self, predicted: NDArray[np.uint8], truth: NDArray[np.uint8]) -> None:
        known = truth != VOID
        cells = truth[known].astype(np.int64) * len(self.confusion) + predicted[known]
        self.confusion += np.bincount(cells, minlength=self.confusion.size).reshape(
            self.confusion.shape
        )

    @property
    def figures(self) -> dict[str, float]:
        """A class that is never got right counts as 0. Only one that never occurs is left out."""
        right = self.confusion.diagonal()
        union = self.confusion.sum(0) + self.confusion.sum(1) - right
        return {
            "miou": float((right[union > 0] / union[union > 0]).mean()),
            "pixel_accuracy": float(right.sum() / self.confusion.sum()),
        }


class DepthScore:
    def __init__(self) -> None:
        self._sums, self._pixels = np.zeros(2 + len(THRESHOLDS)), 0

    def add(self, predicted: NDArray[np.float32], truth: NDArray[np.float32]) -> None:
        """In metres. A true depth of 0 is unknown."""
        predicted, truth = predicted[truth > 0], truth[truth > 0]
        error, ratio = abs(predicted - truth), np.maximum(predicted / truth, truth / predicted)
        within = (ratio < threshold for threshold in THRESHOLDS.values())
        self._sums += [values.sum() for values in (error, error / truth, *within)]
        self._pixels += len(truth)

    @property
    def figures(self) -> dict[str, float]:
        names = "absolute_error_m", "relative_error", *THRESHOLDS
        return dict(zip(names, (self._sums / self._pixels).tolist(), strict=True))
