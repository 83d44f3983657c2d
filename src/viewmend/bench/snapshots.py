"""t-SNE maps of a method's embedding over the course of training."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.manifold import TSNE

from viewmend.bench.runs import Run
from viewmend.bench.sets import make_case

_MAX_POINTS = 1_500
_MAX_DURING = 4


class Snapshots(NamedTuple):
    """One fit: the classes of the drawn samples, and their (n, 2) map at each moment."""

    title: str
    truth: np.ndarray
    maps: dict[str, np.ndarray]


def take_snapshots(run: Run) -> Snapshots:
    """Fit once, and map the embedding at up to four moments of training and at the end."""
    case = make_case(run.source, run.noise, run.seed)
    during: dict[tuple[str, int], tuple[str, np.ndarray]] = {}

    def watch(stage: str, step: int, total: int, embed: Callable[[], np.ndarray]) -> None:
        if (moment := (stage, 3 * step // total)) not in during:
            during[moment] = f"{stage}, step {step}", embed()[:_MAX_POINTS].copy()

    model = run.method.build(n_clusters=case.n_classes, random_state=run.seed, callback=watch)
    model.fit(case.matrices)
    drawn = np.flatnonzero(getattr(model, "warm_labels_", model.labels_) >= 0)[:_MAX_POINTS]
    seen = list(during.values())
    embeddings = dict(seen[i] for i in np.linspace(0, len(seen) - 1, min(len(seen), _MAX_DURING), dtype=int))
    embeddings["final embedding"] = model.embedding_[drawn]
    tsne = TSNE(perplexity=min(30, (len(drawn) - 1) / 3), max_iter=500, random_state=run.seed)
    maps = {moment: tsne.fit_transform(embedding) for moment, embedding in embeddings.items()}
    return Snapshots(f"{run.set}, {run.noise.label}\n{run.method.label}", case.truth[drawn], maps)
