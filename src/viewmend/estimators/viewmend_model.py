"""A fitted ViewMend: the screen judges each row, and the sound rows vote."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from viewmend.data.assessment import NOVEL, Assessment
from viewmend.data.matrix import Matrix, missing_rows
from viewmend.data.stored import stored
from viewmend.detect.mixups.conflicts import Conflicts
from viewmend.detect.screen import Screen
from viewmend.prepare.front_end import FrontEnd
from viewmend.prepare.tensors import tensor
from viewmend.training.assigner import Assigner


@stored("viewmend_model", 1, "screen assigner n_clusters view_weights used conflicts")
@dataclass
class ViewMendModel:
    """What `ViewMend` learned.

    Attributes:
        screen: Judges the rows; a bare front end trusts them all.
        used: The views whose weight is not 0. The screen and the assigner know of no others, and those
            others' rows are reported as sound.
        conflicts: Compares each sample's rows; None where no two views are tied.
    """

    screen: Screen | FrontEnd
    assigner: Assigner
    n_clusters: int
    view_weights: list[float]
    used: list[int]
    conflicts: Conflicts | None = None

    @property
    def kinds(self) -> list[str]:
        kinds = dict(zip(self.used, _front_end(self.screen).kinds, strict=True))
        return [kinds.get(view, "unused") for view in range(len(self.view_weights))]

    @property
    def front_end(self) -> FrontEnd | None:
        """For the mender to share, where it covers every view."""
        return _front_end(self.screen) if len(self.used) == len(self.view_weights) else None

    @property
    def identifies(self) -> bool:
        return isinstance(self.screen, Screen)

    def describe(self, matrices: list[Matrix]) -> tuple[Tensor, Tensor]:
        """Of the used views: the features, and the probability that each row is no garbage."""
        missing = np.column_stack([missing_rows(matrix) for matrix in matrices])
        return judge(self.screen, matrices, missing)[:2]

    @torch.inference_mode()
    def assess(self, matrices: list[Matrix]) -> Assessment:
        missing = np.column_stack([missing_rows(matrix) for matrix in matrices])
        matrices = [matrices[view] for view in self.used]
        features, look, stuck = judge(self.screen, matrices, missing[:, self.used])
        clean, unresolved = look, torch.zeros_like(stuck)
        if self.conflicts:
            clean, unresolved = self.conflicts.judge(matrices, features, look)
        found = self.assigner(features, clean)
        # Rows that all lie far from every cluster are new, and what was learned cannot say if they conflict.
        new = found.novelty[:, None] >= NOVEL
        clean, unresolved = look.where(new, clean), unresolved & ~new

        def widened(values: Tensor, others: np.ndarray) -> np.ndarray:
            others[:, self.used] = values.cpu().numpy()
            return others

        view_cluster = widened(found.view_cluster, np.full(missing.shape, -1, np.int32))
        return Assessment(
            proba=found.proba.cpu().numpy(),
            embedding=found.embedding.cpu().numpy(),
            clean_proba=widened(clean, (~missing).astype(np.float32)),
            look_proba=widened(look, (~missing).astype(np.float32)),
            missing=missing,
            stuck=widened(stuck, np.zeros_like(missing)),
            unresolved=widened(unresolved, np.zeros_like(missing)),
            view_cluster=np.where(missing, np.int32(-1), view_cluster),
            levels=found.levels.cpu().numpy(),
            novelty=found.novelty.cpu().numpy(),
        )


def judge(
    screen: Screen | FrontEnd, matrices: list[Matrix], missing: np.ndarray
) -> tuple[Tensor, Tensor, Tensor]:
    """Features (V, n, d); and for each row (n, V) its chance to be no garbage, and whether it is stuck."""
    present = tensor(~missing, _front_end(screen).device)
    if isinstance(screen, Screen):
        return screen.judge(matrices, present)
    return screen.transform(matrices), present, present < 0


def _front_end(screen: Screen | FrontEnd) -> FrontEnd:
    return screen.front_end if isinstance(screen, Screen) else screen
