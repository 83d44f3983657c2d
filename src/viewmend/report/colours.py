"""The colours that the page and the figures share."""

from colorsys import hls_to_rgb

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap, to_hex

from viewmend.report.findings import label_text

BLUE, RED, GREY, INK = "#3b6fb6", "#c8412f", "#cdd2d8", "#22272e"
RELIABILITY = LinearSegmentedColormap.from_list("reliability", [RED, "#f0b95b", "#8db4dc"])
# Petroff's ten colours (arXiv:2107.02270), chosen to stay apart under colour-blind vision.
_FIRST = "#3f90da #ffa90e #bd1f01 #832db6 #92dadd #a96b59 #e76300 #b9ac70 #717581 #94a4a2".split()  # noqa: SIM905


def category_colour(index: int) -> str:
    """The colour of cluster or class `index`; -1, for unknown, is grey."""
    if index < len(_FIRST):
        return _FIRST[index] if index >= 0 else GREY
    # Steps of the golden ratio round the hue circle never repeat and keep successive colours apart.
    return to_hex(hls_to_rgb(index * 0.618034 % 1, (0.5, 0.3, 0.72)[index % 3], 0.6))


def categories(points: pd.DataFrame, column: str) -> tuple[np.ndarray, pd.DataFrame]:
    """Each map point's category (-1 for unknown), and each category's `name`, `colour`, `x` and `y`."""
    codes, values = pd.factorize(points[column].to_numpy(), sort=True)
    shades = values if column == "cluster" else range(len(values))
    key = points.groupby(codes)[["x", "y"]].median().drop(index=-1, errors="ignore")
    return codes, key.assign(name=list(map(label_text, values)), colour=list(map(category_colour, shades)))
