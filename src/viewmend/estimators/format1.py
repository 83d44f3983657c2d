"""Model files of format 1 (release 0.1.0): their migration, and all that their models compute.

The classes here cannot be fitted. They keep that release's names, fields and constants, so that its files
give the same results whatever becomes of today's parts. Shapes: V views, n samples, d features, k clusters.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import normalize, pad

from viewmend.data.assessment import Assessment
from viewmend.data.matrix import Matrix, missing_rows, reindex_rows, to_dense
from viewmend.data.stored import PARTS, stored
from viewmend.prepare import algebra
from viewmend.prepare.algebra import TINY, entrywise, is_filled, row_counts, without_nan
from viewmend.prepare.basis import Basis
from viewmend.prepare.neighbours import join, nearest, neighbour_mean, split
from viewmend.prepare.tensors import tensor, times
from viewmend.training.networks.blocks import ViewMLP

_WIDTH = 64
_STILL_IN_USE = {
    "Basis": "basis",
    "Layout": "layout",
    "Preset": "preset",
    "Stage": "stage",
    "ViewMLP": "view_mlp",
}


def migrate(node: Any) -> Any:
    """A manifest of format 1, which names classes, as one of format 2, which names kinds."""
    if isinstance(node, list):
        return [migrate(item) for item in node]
    if not isinstance(node, dict):
        return node
    ((tag, content),) = node.items()
    if tag not in ("object", "module"):
        return {tag: migrate(content)}
    name, *values = content
    # Any other class is a user's own, whose kind is its name.
    kind = f"format1.{name}" if f"format1.{name}" in PARTS else _STILL_IN_USE.get(name, name)
    if tag == "module":
        return {"network": [kind, 1, *migrate(values)]}
    fields = {field: migrate(value) for field, value in values[0]["dict"]}
    return {"part": [kind, 1, fields]}


def _kept[T: type](cls: T) -> T:
    return stored(f"format1.{cls.__name__}", 1)(cls)


@_kept
@dataclass
class Scaler:
    """From raw values to comparable ones in float32; missing cells stay NaN."""

    kind: str
    columns: np.ndarray | None
    dense: bool
    unit: float
    offset: np.ndarray | None
    root: bool
    factors: np.ndarray | None

    def apply(self, rows: Matrix) -> Matrix:
        rows = algebra.as_float(rows if self.columns is None else rows[:, self.columns])
        rows = to_dense(rows) if self.dense else algebra.compact(rows)
        if self.kind == "sequencing_counts" or (self.kind == "proportions" and not self.root):
            return self._depth_normalised(entrywise(rows, lambda x: np.maximum(x, 0)))
        if self.offset is not None:
            rows = rows - self.offset
        rows = algebra.as_bounded_float32(entrywise(rows, lambda x: x / self.unit))
        if self.root:
            rows = entrywise(rows, lambda x: np.copysign(np.sqrt(np.abs(x)), x))
        if self.factors is not None:
            rows = algebra.as_bounded_float32(algebra.scale_columns(rows, self.factors))
        return rows if self.kind == "continuous" else algebra.unit_rows(rows)

    def _depth_normalised(self, rows: Matrix) -> Matrix:
        depth = np.maximum(algebra.row_sums(without_nan(rows)), TINY)
        rows = algebra.as_bounded_float32(entrywise(algebra.scale_rows(rows, self.unit / depth), np.log1p))
        if not self.dense:
            return rows
        seen = np.maximum(rows.shape[1] - row_counts(rows, np.isnan), 1)
        return rows - (algebra.row_sums(without_nan(rows)) / seen).astype(np.float32)[:, None]


@_kept
@dataclass
class Coherence:
    """(n,) how far a row's cells go together as those of the view's other rows do."""

    dense: bool
    centre: Tensor
    loadings: Tensor
    own: Tensor
    usual: float

    def __call__(self, scaled: Matrix) -> Tensor:
        if self.dense:
            centred = (tensor(np.asarray(scaled), self.centre.device) - self.centre).nan_to_num_()
            factors, squares = centred @ self.loadings, centred.square_() @ self.own
        else:
            cells, centre = entrywise(scaled, lambda x: is_filled(x).astype(np.float32)), self.centre
            factors = times(cells, self.loadings) - centre @ self.loadings
            squares = times(cells, self.own * (1 - 2 * centre[:, None])) + centre.square() @ self.own
        ratio = (factors.square().sum(1) - squares[:, 0]) / (squares[:, 1] + 1e-6) / self.usual
        return ratio.nan_to_num(0, 0, 0)


@_kept
@dataclass
class Reducer:
    """One view's features (n, d), and eight numbers on how each row looks (n, 8)."""

    scaler: Scaler
    basis: Basis
    coherence: Coherence
    variances: Tensor
    lift: float
    magnitude: float
    link_means: Tensor | None

    def describe(self, rows: Matrix) -> tuple[Tensor, Tensor]:
        rows = rows if self.scaler.dense else algebra.compact(rows)
        scaled, filled = self.scaler.apply(rows), row_counts(rows, is_filled)
        coordinates, energy = self.basis.project(scaled)
        if self.link_means is not None:
            features = pad(times(without_nan(scaled), self.link_means), (0, 1))
        else:
            features = pad(coordinates, (0, _WIDTH - coordinates.shape[1]))
            features[:, -1] = self.lift
            if self.scaler.kind in ("sparse_counts", "links"):
                features[filled == 0] = 0
        seen = np.maximum(1 - row_counts(rows, np.isnan) / rows.shape[1], 1e-3)
        impossible = row_counts(rows, lambda x: x < 0) * (self.scaler.kind != "continuous")
        size = np.where(filled, algebra.row_sizes(rows) / np.maximum(filled, 1) / self.magnitude, 1)
        counts = np.stack([seen, filled / seen + 1, impossible + 1, size.clip(1e-4, 1e4)], 1)
        logged = torch.cat([tensor(counts, features.device), self._distances(coordinates, energy)], 1).log()
        coherence = (3 * self.coherence(scaled)).asinh()[:, None]
        return normalize(features, eps=TINY), torch.cat([logged, coherence], 1)

    def _distances(self, coordinates: Tensor, energy: Tensor) -> Tensor:
        along = coordinates.square()
        energies = torch.cat([along, (energy - along.sum(1)).clamp_min(0)[:, None]], 1)
        rank, total = len(self.variances) - 1, self.variances.sum().clamp_min(TINY)
        energies, variances = (energies / total).clamp_max(1e12), self.variances / total
        whole, outside = energies.sum(1) + 1e-2, energies[:, min(16, rank // 2) :].sum(1) + 1e-3
        freedom = torch.ones_like(variances)
        freedom[-1] = min(len(self.basis.centre) - rank, rank)
        surprise = energies @ (freedom / variances.clamp_min(1e-5)) / freedom.sum().clamp_min(1)
        return torch.stack([whole, outside / (whole - outside + 1e-3), surprise + 1e-2], 1)


@_kept
@dataclass
class FrontEnd:
    """All views' features (V, n, d) and looks (V, n, 8); zero where a row is missing."""

    reducers: list[Reducer]

    @property
    def kinds(self) -> list[str]:
        return [reducer.scaler.kind for reducer in self.reducers]

    def transform(self, matrices: list[Matrix]) -> Tensor:
        return self.describe(matrices)[0]

    def describe(self, matrices: list[Matrix]) -> tuple[Tensor, Tensor]:
        blank = self.reducers[0].variances.new_zeros
        features, looks = (blank(len(matrices), matrices[0].shape[0], width) for width in (_WIDTH, 8))
        for view, (reducer, matrix) in enumerate(zip(self.reducers, matrices, strict=True)):
            if (present := ~missing_rows(matrix)).any():
                features[view, present], looks[view, present] = reducer.describe(matrix[present])
        return features, looks


@_kept
@dataclass
class MinMax:
    """The views scaled to [0, 1] by each column's minimum and range; a missing cell takes the mean."""

    columns: list[Tensor]

    @property
    def kinds(self) -> list[str]:
        return ["min_max"] * len(self.columns)

    def transform(self, matrices: list[Matrix]) -> Tensor:
        device, width = self.columns[0].device, max(columns.shape[1] for columns in self.columns)
        scaled = torch.zeros(len(matrices), matrices[0].shape[0], width, device=device)
        for out, matrix, (low, span, mean) in zip(scaled, matrices, self.columns, strict=True):
            values = (torch.tensor(to_dense(matrix), device=device) - low) / span
            out[:, : len(low)] = mean.where(values.isnan(), values) * ~values.isnan().all(1, True)
        return scaled


@_kept
@dataclass
class Anchors:
    """How alike a sample's rows' similarities to the anchors are (n, V, V), and their log density (n, V)."""

    centre: Tensor
    stretch: Tensor
    points: Tensor
    sound: Tensor
    cap: Tensor

    def compare(self, features: Tensor) -> tuple[Tensor, Tensor]:
        points = normalize((features - self.centre) * self.stretch, dim=-1, eps=1e-5)
        points = points * _says_something(features).T[..., None]
        keys, size = (self.points * self.sound[..., None]).mT, max(16, 2**19 // self.sound.numel())
        sums, squares, products = [], [], []
        for block, itself in zip(points.split(size, 1), self._find(points).split(size), strict=True):
            profile = (block @ keys).relu_().clamp_max_(self.cap).pow_(3)
            profile[:, itself >= 0, itself[itself >= 0]] = 0
            sums.append(profile @ self.sound.T)
            products.append(profile.transpose(0, 1) @ profile.permute(1, 2, 0))
            squares.append(profile.square_() @ self.sound.T)
        count = (self.sound @ self.sound.T).clamp_min(1)
        mean, square = (torch.cat(parts, 1).transpose(0, 1) / count for parts in (sums, squares))
        variance = (square - mean.square()).clamp_min(1e-12)
        agreement = (torch.cat(products) / count - mean * mean.mT) / (variance * variance.mT).sqrt()
        return agreement.clamp(-1, 1), (square.diagonal(dim1=1, dim2=2) + 1e-7).log() / 3

    def _find(self, points: Tensor) -> Tensor:
        """(n,) the anchor that is this very sample, or -1."""
        keys, order = self.points.sum((0, 2)).sort()
        near = torch.searchsorted(keys, points.sum((0, 2)))[:, None] + torch.arange(-1, 1, device=keys.device)
        near = order[near.clamp(0, len(keys) - 1)]
        gap, closer = (self.points[:, near, :4] - points[:, :, None, :4]).abs().amax((0, 3)).min(1)
        return torch.where(gap < 1e-4, near.gather(1, closer[:, None])[:, 0], -1)


@_kept
@dataclass
class Predictions:
    """(n, V, V) how far a sample's rows point to the same cluster."""

    slope: Tensor
    intercept: Tensor
    mean: Tensor
    scale: Tensor

    def __call__(self, features: Tensor) -> Tensor:
        votes = (torch.baddbmm(self.intercept, features, self.slope).softmax(2) - self.mean) * self.scale
        return votes.transpose(0, 1) @ votes.permute(1, 2, 0)


@_kept
@dataclass
class LookGroups:
    """Memberships of a Gaussian mixture over one view's looks, and of a last group for all other rows."""

    means: Tensor
    whitening: Tensor
    offsets: Tensor

    def __call__(self, looks: Tensor, density: Tensor) -> Tensor:
        traits = torch.cat([looks[:, 1:], density[:, None]], 1)
        distances = ((traits - self.means[:, None]) @ self.whitening).square().sum(2).T
        strange = torch.where(looks[:, 0] > -0.2, -21.0, -1e30)[:, None]
        return torch.cat([self.offsets - 0.5 * distances, strange], 1).softmax(1)


@_kept
@dataclass
class Evidence:
    """(n, V) the probability that a row is sound, from its look and its agreement with the other rows."""

    knots: Tensor
    odds: Tensor
    mismatched: Tensor

    def __call__(self, look: Tensor, agreement: Tensor, heard: Tensor) -> Tensor:
        related = self.odds[..., -1] - self.odds[..., 0] > 1
        values = agreement.permute(1, 2, 0).contiguous()
        high = torch.searchsorted(self.knots, values).clamp(1, 11)
        left, right = self.knots.gather(2, high - 1), self.knots.gather(2, high)
        between = ((values - left) / (right - left).clamp_min(1e-4)).clamp(0, 1)
        odds = torch.lerp(self.odds.gather(2, high - 1), self.odds.gather(2, high), between)
        ratio = (odds + 0.3 * values * related[..., None]).permute(2, 0, 1).exp()

        swapped = self.mismatched.masked_fill(~related, torch.inf).amin(1).nan_to_num(posinf=0)
        prior = (look * (1 - swapped.clamp_max(0.35))).logit()
        both = heard[:, :, None] * heard[:, None] * (1 - torch.eye(len(related), device=heard.device))
        witness = prior[:, None, :].expand_as(ratio)
        for _ in range(3 if len(related) > 2 else 1):
            trust = (1.6 * witness.sigmoid()).clamp_max(1) * both
            messages = (trust * ratio + (1 - trust)).log() / trust.sum(2, keepdim=True).clamp_min(1).sqrt()
            belief = prior + messages.sum(2)
            witness = (belief[:, :, None] - messages).mT
        return belief.sigmoid()


def fingerprints(matrix: Matrix) -> np.ndarray:
    """(n,) int64, equal for rows that are equal in float32. A file knows its stuck readings by these."""
    with np.errstate(over="ignore"):
        bits = (algebra.entries(matrix).astype(np.float32, copy=False) + np.float32(0)).view(np.uint32)
    keys = np.arange(1, matrix.shape[1] + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    keys ^= keys >> np.uint64(29)
    return (algebra.with_entries(matrix, bits.astype(np.uint64)) @ keys).view(np.int64)


@_kept
@dataclass
class Screen:
    """The features, then for each row (n, V): soundness on all evidence, on its look, and if it is stuck."""

    front_end: FrontEnd
    anchors: Anchors
    groups: list[LookGroups]
    readings: list[np.ndarray]
    shares: list[Tensor]
    evidence: Evidence
    predictions: Predictions | None

    @property
    def kinds(self) -> list[str]:
        return self.front_end.kinds

    def judge(self, matrices: list[Matrix], present: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        features, looks = self.front_end.describe(matrices)
        agreement, density = self.anchors.compare(features)
        if self.predictions:
            agreement += self.predictions(features)
        shares, repeated = [], []
        for view, matrix in enumerate(matrices):
            repeats = tensor(fingerprints(matrix)[:, None] == self.readings[view], features.device)
            repeated.append(repeats.any(1))
            by_look = self.groups[view](looks[view], density[:, view]) * ~repeated[-1][:, None]
            shares.append(torch.cat([by_look, repeats], 1) @ self.shares[view])
        look = torch.stack(shares, 1).clamp(1e-4, 0.99)
        clean = self.evidence(look, agreement, _says_something(features))
        stuck = torch.stack(repeated, 1) & (look < 0.5) & (present > 0)
        return features, clean * present, look * present, stuck


@_kept
@dataclass
class Voter:
    """Each row's unit encoding (V, n, e) and logits (V, n, k)."""

    encoder: ViewMLP
    head: ViewMLP
    slope: Tensor
    intercept: Tensor

    def __call__(self, features: Tensor) -> tuple[Tensor, Tensor]:
        shared = normalize(self.encoder(4 * features), dim=-1)
        logits = self.head(4 * torch.cat([features, shared], 2))
        return shared, 0.35 * (logits + torch.baddbmm(self.intercept, features, self.slope))


@_kept
@dataclass
class ViewMendModel:
    """A fitted ViewMend. Its screen and voter know only the views that are `used`."""

    screen: Screen | FrontEnd
    voter: Voter
    n_clusters: int
    view_weights: list[float]
    used: list[int]

    @property
    def kinds(self) -> list[str]:
        kinds = dict(zip(self.used, self.screen.kinds, strict=True))
        return [kinds.get(view, "unused") for view in range(len(self.view_weights))]

    @torch.inference_mode()
    def assess(self, matrices: list[Matrix]) -> Assessment:
        missing = np.column_stack([missing_rows(matrix) for matrix in matrices])
        matrices = [matrices[view] for view in self.used]
        present = tensor(~missing[:, self.used], self.voter.slope.device)
        if isinstance(self.screen, Screen):
            features, clean, look, stuck = self.screen.judge(matrices, present)
        else:
            features, clean, look, stuck = self.screen.transform(matrices), present, present, present < 0
        shared, logits = self.voter(features)
        weights = shared.new_tensor(self.view_weights)[self.used].clamp_min(1e-6)
        voice = (clean * _says_something(features) + 1e-8 * clean).T * weights[:, None]
        voice = voice / voice.amax(0).clamp_min(1e-20)
        pooled = (logits * voice[..., None]).sum(0) / voice.sum(0).clamp_min(1e-12).sqrt()[:, None]

        def widened(values: Tensor, others: np.ndarray) -> np.ndarray:
            others[:, self.used] = values.cpu().numpy()
            return others

        view_cluster = widened(logits.argmax(2).T, np.full(missing.shape, -1, np.int32))
        return Assessment(
            proba=pooled.softmax(1).cpu().numpy(),
            embedding=_view_mean(shared, voice).cpu().numpy(),
            clean_proba=widened(clean, (~missing).astype(np.float32)),
            look_proba=widened(look, (~missing).astype(np.float32)),
            missing=missing,
            stuck=widened(stuck, np.zeros_like(missing)),
            unresolved=widened((look >= 0.5) & (clean < 0.5).all(1, keepdim=True), np.zeros_like(missing)),
            view_cluster=np.where(missing, np.int32(-1), view_cluster),
        )


@_kept
@dataclass
class Backbone:
    encoder: ViewMLP
    projector: ViewMLP
    head: ViewMLP


@_kept
@dataclass
class ClusterMixture:
    centres: Tensor
    spreads: Tensor


@_kept
@dataclass
class CleanMixture:
    slope: Tensor
    offset: Tensor


@_kept
@dataclass
class Identifier:
    """(V, n) AIRMVC's clean probability: how well a row fits the cluster that the trusted view chose."""

    clusters: ClusterMixture
    clean: CleanMixture
    trusted: int

    def __call__(self, features: Tensor, votes: Tensor, present: Tensor) -> Tensor:
        posterior = ((features @ self.clusters.centres.mT - 1) / self.clusters.spreads[:, None]).softmax(-1)
        agreement = posterior.take_along_dim(votes[self.trusted].argmax(-1)[None, :, None], -1).squeeze(-1)
        clean = (self.clean.slope * agreement + self.clean.offset).sigmoid()
        clean[self.trusted] = 1
        return clean.where(present[self.trusted] > 0, 1) * present


@_kept
@dataclass
class PaperModel:
    """A fitted AIRMVC or DealMVC."""

    front_end: FrontEnd | MinMax
    gain: float
    backbone: Backbone
    view_weights: list[float]
    identifier: Identifier | None
    rectified: bool

    @property
    def n_clusters(self) -> int:
        return self.backbone.head.weights[-1].shape[-1]

    @property
    def kinds(self) -> list[str]:
        return self.front_end.kinds

    @torch.inference_mode()
    def assess(self, matrices: list[Matrix]) -> Assessment:
        missing = np.column_stack([missing_rows(matrix) for matrix in matrices])
        latent = self.backbone.encoder(self.gain * self.front_end.transform(matrices))
        features, logits = normalize(self.backbone.projector(latent), dim=-1), self.backbone.head(latent)
        votes, present = logits.softmax(-1), tensor(~missing.T, logits.device)
        clean = self.identifier(features, votes, present) if self.identifier else present
        if self.identifier and self.rectified:
            votes = votes[self.identifier.trusted].lerp(votes, clean[..., None])
        weights = clean.new_tensor(self.view_weights).clamp_min(1e-6)[:, None]
        return Assessment(
            proba=_view_mean(votes, present)
            .where(present.any(0)[:, None], 1 / self.n_clusters)
            .cpu()
            .numpy(),
            embedding=_view_mean(features, weights * clean).cpu().numpy(),
            clean_proba=clean.T.contiguous().cpu().numpy(),
            look_proba=(~missing).astype(np.float32),
            missing=missing,
            stuck=np.zeros_like(missing),
            unresolved=np.zeros_like(missing),
            view_cluster=np.where(missing, -1, logits.argmax(-1).T.cpu().numpy()).astype(np.int32),
        )


@_kept
@dataclass
class Ridge:
    slope: Tensor
    intercept: Tensor


@_kept
@dataclass
class Decoder:
    """From one view's features back to its columns; a sparse row keeps its `filled` largest cells."""

    centre: Tensor
    slope: Tensor
    mean: np.ndarray
    scale: np.ndarray
    non_negative: np.ndarray
    filled: int | None
    whole: bool

    def __call__(self, features: Tensor) -> Matrix:
        blocks = [self._decode(block) for block in features.split(max(1, 2**23 // len(self.mean)))]
        return np.vstack(blocks) if self.filled is None else sparse.vstack(blocks, format="csr")

    def _decode(self, features: Tensor) -> Matrix:
        expected = ((features - self.centre) @ self.slope).cpu().numpy() * self.scale + self.mean
        expected = np.maximum(expected, np.where(self.non_negative, 0, -np.inf))
        if self.filled is None:
            return expected
        columns = torch.from_numpy(np.abs(expected)).topk(self.filled).indices.sort().values.numpy()
        values = np.take_along_axis(expected, columns, 1)
        values = np.sign(values) * np.maximum(np.rint(np.abs(values)), 1) if self.whole else values
        starts = np.arange(len(values) + 1) * self.filled
        return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape=expected.shape)


@_kept
@dataclass
class Mender:
    """Predicts a view's features from a sample's sound views and its nearest anchors, then decodes them."""

    front_end: FrontEnd
    anchors: Tensor
    predictors: list[Ridge]
    decoders: list[Decoder]
    widths: list[int]

    def rebuild(self, matrices: list[Matrix], sound: np.ndarray) -> list[Matrix]:
        """For each view, its rows that `sound` (n, V) does not mark, rebuilt."""
        trust, anchors = tensor(sound, self.anchors.device), join(self.anchors)
        known = self.front_end.transform(matrices) * trust.T[..., None]
        keys = torch.cat([anchors, self.anchors.square().sum(2).T], 1)
        guess = neighbour_mean(anchors, nearest(torch.cat([join(known), -0.5 * trust], 1), keys, 10))
        completed = join(known + split(guess, len(known)) * (1 - trust.T[..., None]))
        return [self._rebuilt(view, completed[~sound[:, view]]) for view in range(len(matrices))]

    def fill(self, matrices: list[Matrix], sound: np.ndarray, view: int, rows: np.ndarray) -> Matrix:
        """A guess for these rows of `view` from their samples' other sound rows; NaN where there are none."""
        sources = sound[rows] & sound[rows, view, None] & (np.arange(len(matrices)) != view)
        guess = self.rebuild([matrix[rows] for matrix in matrices], sources)[view]
        return reindex_rows(guess, np.where(sources.any(1), np.arange(len(rows)), -1))

    def _rebuilt(self, view: int, completed: Tensor) -> Matrix:
        predictor, columns = self.predictors[view], self.front_end.reducers[view].scaler.columns
        rows = self.decoders[view](torch.addmm(predictor.intercept, completed, predictor.slope))
        if columns is None:
            return rows
        rows = sparse.csr_array(rows)
        shape = (rows.shape[0], self.widths[view])
        return sparse.csr_array((rows.data, columns[rows.indices], rows.indptr), shape=shape)


def _says_something(features: Tensor) -> Tensor:
    """(n, V) 1 where a row's features are not all zero."""
    return (torch.linalg.vector_norm(features, dim=-1).T > 0).float()


def _view_mean(values: Tensor, weight: Tensor) -> Tensor:
    return (values * (weight / weight.sum(0).clamp_min(1e-12))[..., None]).sum(0)
