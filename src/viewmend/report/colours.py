"""The colours that the page and the figures share."""

from colorsys import hls_to_rgb

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap, to_hex

from viewmend.report.findings import label_text

BLUE, RED, GREY, INK = "#3b6fb6", "#c8412f", "#b4bac2", "#22272e"
RELIABILITY = LinearSegmentedColormap.from_list("reliability", [RED, "#f0b95b", "#8db4dc"])
_FIRST = "#3b6fb6 #e8862d #3d9c5c #d1453b #8c62b8 #8a5a44 #e07ab8 #56b8cc #b3b327 #5c6670".split()  # noqa: SIM905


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
