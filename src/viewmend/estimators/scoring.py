"""A label-free score of a clustering."""

import numpy as np
import torch
from sklearn.metrics import silhouette_score

from viewmend.data.matrix import Matrix, missing_rows
from viewmend.prepare.front_end import FrontEnd


def silhouette(matrices: list[Matrix], labels: np.ndarray, types: list[dict[int, str]]) -> float:
    """The silhouette of the labels (-1 for none) on the joined, reduced views; 0 for one cluster.

    The reduction is fitted here, on these rows, so that all models are measured in the same space. In its
    own embedding, any model's clusters look tight.
    """
    placed = labels >= 0
    used = [v for v, matrix in enumerate(matrices) if (~missing_rows(matrix)).sum() > 1]
    matrices, types = [matrices[v] for v in used], [types[v] for v in used]
    if not matrices or not 1 < len(np.unique(labels[placed])) < placed.sum():
        return 0.0
    present = ~np.column_stack([missing_rows(matrix) for matrix in matrices])
    front_end = FrontEnd.fit(matrices, present, [None] * len(matrices), 0, torch.device("cpu"), types)
    features = np.hstack(list(front_end.transform(matrices).numpy()))
    return float(silhouette_score(features[placed], labels[placed]))
