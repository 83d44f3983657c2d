"""From raw views to features of one width and unit length."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.data.matrix import Matrix, missing_rows
from viewmend.data.stored import stored
from viewmend.prepare import algebra
from viewmend.prepare.reducer import WIDTH, Reducer
from viewmend.prepare.tensors import principal_axes, tensor, times

_STEP = 8  # widths are multiples of a vector register's
_LINK_ROUNDS = 3
_OWN_SHARE = 0.5  # of a sample's own content in each round


@stored("front_end", 1, "reducers")
@dataclass
class FrontEnd:
    """A reducer a view, fitted on trusted rows only."""

    reducers: list[Reducer]

    @classmethod
    def fit(
        cls,
        matrices: list[Matrix],
        trusted: np.ndarray,
        kinds: list[str | None],
        seed: int,
        device: torch.device,
        types: list[dict[int, str]] | None = None,
    ) -> Self:
        """Fit on the rows that `trusted` (n, V) marks; a kind of None is recognised from them.

        `types` has, for each view, the types that were declared for some of its columns.
        """
        generator = torch.Generator(device).manual_seed(seed)
        chosen = [
            matrix if rows.all() else matrix[rows] for matrix, rows in zip(matrices, trusted.T, strict=True)
        ]
        front_end = cls(
            [
                Reducer.fit(*view, generator)
                for view in zip(chosen, kinds, types or [{}] * len(kinds), strict=True)
            ]
        )
        if "links" in front_end.kinds:
            front_end._smooth_over_links(matrices, trusted, generator)
        else:  # All later work grows with the width, which only the widest view's components need.
            width = _STEP * (max(each.basis.directions.shape[1] for each in front_end.reducers) // _STEP + 1)
            front_end.reducers = [replace(reducer, width=width) for reducer in front_end.reducers]
        return front_end

    def _smooth_over_links(
        self, matrices: list[Matrix], trusted: np.ndarray, generator: torch.Generator
    ) -> None:
        """Describe each link by the samples that have it: a few links a row say too little alone."""
        features = self.transform(matrices)[..., :-1] * tensor(trusted.T, generator.device)[..., None]
        content = torch.tensor(
            [1.0 if kind != "links" else 0.0 for kind in self.kinds], device=features.device
        )
        if not content.any():
            return
        joined = (features * content[:, None, None]).transpose(0, 1).flatten(1)
        joined = joined @ principal_axes(joined.T @ joined)[1][:, : WIDTH - 1].float()
        views = [view for view, kind in enumerate(self.kinds) if kind == "links"]
        links = [self.reducers[view].scaler.apply(matrices[view]) for view in views]
        links = [
            algebra.scale_rows(algebra.without_nan(matrix), trusted[:, view].astype(np.float32))
            for view, matrix in zip(views, links, strict=True)
        ]
        described = normalize(joined)
        for _ in range(_LINK_ROUNDS):
            heard = _OWN_SHARE * normalize(joined)
            for view, matrix in zip(views, links, strict=True):
                uses = algebra.column_counts(matrix)
                share = tensor((uses > 1) / np.maximum(uses, 1), joined.device)
                means = self.reducers[view].link_means = times(matrix.T, described) * share[:, None]
                heard += normalize(times(matrix, means))
            described = normalize(heard - heard.mean(0))

    @property
    def kinds(self) -> list[str]:
        return [reducer.scaler.kind for reducer in self.reducers]

    @property
    def device(self) -> torch.device:
        return self.reducers[0].basis.centre.device

    def transform(self, matrices: list[Matrix]) -> Tensor:
        """(V, n, width) rows of unit length; zero where a row is missing or says nothing."""
        features = torch.zeros(
            len(matrices), matrices[0].shape[0], self.reducers[0].width, device=self.device
        )
        for view, (reducer, matrix) in enumerate(zip(self.reducers, matrices, strict=True)):
            present = ~missing_rows(matrix)
            if present.all():
                features[view] = reducer.transform(matrix)
            elif present.any():
                features[view, present] = reducer.transform(matrix[present])
        return features
