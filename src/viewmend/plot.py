"""The report's figures, for notebooks and papers.

Each function takes a fitted model, draws on `ax` (on a new pyplot figure if there is none) and returns
the axes. Where a function takes `X`, that is any input that the model's `predict` takes.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from viewmend.errors import InputError
from viewmend.report import figures, findings

__all__ = [
    "agreement",
    "bad_rows",
    "cluster_sizes",
    "confusion",
    "embedding",
    "k_scores",
    "markers",
    "mended_images",
    "training",
    "view_weights",
]


def embedding(model: Any, color: str | ArrayLike = "cluster", ax: Axes | None = None) -> Axes:
    """Map the fitted samples, or a few thousand of them, so that similar ones lie together.

    Args:
        color: "cluster"; "reliability", the lowest clean probability among a sample's rows;
            or a class for each fitted sample.
    """
    if not isinstance(color, str):
        return _draw(figures.embedding, ax, findings.map_table(_with_samples(model), color), "label")
    if color not in ("cluster", "reliability"):
        raise InputError(f'color must be "cluster", "reliability" or a class for each sample, not {color!r}.')
    return _draw(figures.embedding, ax, findings.map_table(_with_samples(model)), color)


def cluster_sizes(model: Any, ax: Axes | None = None) -> Axes:
    """Show the number of samples in each cluster."""
    return _draw(figures.cluster_sizes, ax, findings.cluster_table(_with_samples(model)))


def markers(model: Any, X: Any, cluster: int, top: int = 5, ax: Axes | None = None) -> Axes:
    """Show the `top` most distinctive features of one cluster in each view."""
    if cluster not in range(_fitted(model).n_clusters_):
        raise InputError(f"There is no cluster {cluster!r}; they run from 0 to {model.n_clusters_ - 1}.")
    found = model.find_markers(X, top=top)
    return _draw(figures.markers, ax, found[found["cluster"] == cluster])


def view_weights(model: Any, ax: Axes | None = None) -> Axes:
    """Show each view's weight in the clustering."""
    return _draw(figures.view_weights, ax, findings.weight_table(_fitted(model)))


def bad_rows(model: Any, threshold: float = 0.5, ax: Axes | None = None) -> Axes:
    """Show each view's share of rows with a clean probability under `threshold`, missing rows apart."""
    return _draw(figures.bad_rows, ax, findings.view_table(_with_samples(model), threshold))


def agreement(model: Any, X: Any, ax: Axes | None = None) -> Axes:
    """Show how often each view points to the same cluster as another, and as the final result."""
    return _draw(figures.agreement, ax, findings.agreement_table(_fitted(model), X))


def k_scores(model: Any, ax: Axes | None = None) -> Axes:
    """Show the score of each number of clusters that was tried, and the one chosen."""
    if not _fitted(model).k_scores_:
        raise InputError('The number of clusters was given; fit with n_clusters="auto" or a range.')
    return _draw(figures.k_scores, ax, model.k_scores_, model.n_clusters_)


def training(model: Any, ax: Axes | None = None) -> Axes:
    """Show each loss term over training."""
    if not (curves := findings.loss_curves(_fitted(model))):
        raise InputError("This fit took no training step, so it has no curves.")
    return _draw(figures.training, ax, curves)


def confusion(model: Any, labels: ArrayLike, ax: Axes | None = None) -> Axes:
    """Count the fitted samples by their known class, given in `labels`, and their cluster."""
    return _draw(figures.confusion, ax, findings.confusion_table(_with_samples(model), labels))


def mended_images(
    clean: ArrayLike, corrupted: ArrayLike, mended: ArrayLike, shape: tuple[int, int], ax: Axes | None = None
) -> Axes:
    """Show m images before corruption, after it and mended, on the grey scale of the clean ones.

    Args:
        clean, corrupted, mended: (m, height * width) arrays, an image a row.
        shape: (height, width) of an image.
    """
    rows = [np.asarray(images, float) for images in (clean, corrupted, mended)]
    if {images.shape for images in rows} != {(len(rows[0]), shape[0] * shape[1])} or not rows[0].size:
        raise InputError(
            f"Expected three arrays of the same shape with an image of {shape[0]} × {shape[1]} pixels a row, "
            f"got {', '.join(str(images.shape) for images in rows)}."
        )
    images = np.stack(rows).reshape(3, -1, *shape)
    return _draw(figures.image_rows, ax, images, ["Clean", "Corrupted", "Mended"])


def _fitted(model: Any) -> Any:
    check_is_fitted(model)
    return model


def _with_samples(model: Any) -> Any:
    if not isinstance(getattr(_fitted(model), "labels_", None), np.ndarray):
        raise InputError(
            "This plot needs the fitted samples' results in memory. A model that was loaded from a file "
            "or fitted on Dask arrays does not hold them."
        )
    return model


def _draw(draw: Any, ax: Axes | None, *data: Any) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # only here, as importing it is slow and sets up a window system

        ax = pyplot.figure(layout="constrained").add_subplot()
    draw(ax, *data)
    return ax
