"""Three views of the handwritten digits that come with scikit-learn."""

import numpy as np
from scipy import ndimage
from sklearn.datasets import load_digits

from viewmend.data.views import Views

_DIRECTIONS = ("e", "se", "s", "sw", "w", "nw", "n", "ne")


def load_digit_views() -> Views:
    """Return 1,797 digits of ten classes (UCI's optical digits, by Alpaydin and Kaynak); no download.

    All views are computed from the 8 × 8 image, without the classes:

    - `pixels` (64): the ink, 0 to 16. A row reshaped to (8, 8) is the image.
    - `edges` (72): the strength of edges in eight directions, in each of 3 × 3 zones.
    - `outline` (48): for each row and column of the image, its ink and the blank margin at either end.
    """
    digits = load_digits()
    features = {
        "pixels": _pixels(digits.images),
        "edges": _edges(digits.images),
        "outline": _outline(digits.images),
    }
    return Views(
        [np.column_stack(list(view.values())).astype(np.float32) for view in features.values()],
        names=list(features),
        sample_ids=np.array([f"digit{row:04d}" for row in range(len(digits.target))]),
        labels=digits.target,
        columns=[list(view) for view in features.values()],
    )


def _pixels(images: np.ndarray) -> dict[str, np.ndarray]:
    return {f"row{y}_col{x}": images[:, y, x] for y, x in np.ndindex(8, 8)}


def _edges(images: np.ndarray) -> dict[str, np.ndarray]:
    down, right = (
        slope[:, 1:-1, 1:-1] for slope in np.gradient(np.pad(images, [(0, 0), (1, 1), (1, 1)]), axis=(1, 2))
    )
    strength, angle = np.hypot(down, right), np.arctan2(down, right)
    features = {}
    for turn, direction in enumerate(_DIRECTIONS):
        along = strength * np.maximum(np.cos(angle - turn * np.pi / 4), 0) ** 4
        pooled = np.sqrt(ndimage.gaussian_filter(along, (0, 1, 1), mode="constant"))
        for y, x in np.ndindex(3, 3):
            features[f"{direction}_zone{y}{x}"] = pooled[:, (1, 4, 6)[y], (2, 4, 5)[x]]
    return features


def _outline(images: np.ndarray) -> dict[str, np.ndarray]:
    features = {}
    for line, ends, lines in (("row", ("left", "right"), images), ("col", ("top", "bottom"), images.mT)):
        ink = lines / 16
        for index in range(8):
            features[f"{line}{index}_ink"] = ink[:, index].sum(axis=1)
            for end, inward in zip(ends, (ink[:, index], ink[:, index, ::-1]), strict=True):
                features[f"{line}{index}_{end}"] = np.cumprod(1 - inward, axis=1).sum(axis=1)
    return features
