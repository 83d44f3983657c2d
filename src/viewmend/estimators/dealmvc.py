"""DealMVC: dual contrastive calibration for multi-view clustering (ACM MM 2023)."""

from collections.abc import Mapping
from typing import Any

from viewmend.data.matrix import Matrix
from viewmend.estimators.base import MultiViewClusterer
from viewmend.estimators.contract import Fit, Setup
from viewmend.estimators.papers import PaperModel, choose_preset, objective_parameters, start
from viewmend.training.dealmvc import Objective, train_dealmvc
from viewmend.training.loop import Callback, Monitor
from viewmend.training.presets import DEALMVC_PRESETS, Preset


class DealMVC(MultiViewClusterer):
    """Cluster clean views by aligning their feature graphs with their pseudo-label graphs.

    It judges no row: `clean_proba_` is 1 wherever a row exists. `view_weights_` are the fusion
    weights. The remaining parameters and the fitted attributes are `MultiViewClusterer`'s.

    Args:
        n_clusters: A number, a range to choose from, or "auto".
        preset: "fast" (the shared front end and small networks), "paper" (min-max scaling and the
            published networks, rates and epochs), or a `Preset`.
        local_calibration: Calibrate each pair of views (Eq. 10-13); off is the paper's "(w/o) L".
        global_calibration: Calibrate the fused feature (Eq. 6-9); off is "(w/o) G".
        consistency: Keep local and global graphs alike (Eq. 14); off is "(w/o) S".
        attention: Weigh the views by attention (Eq. 2); off is "(w/o) A".
        sampling: Weigh them by the sampling network (Eq. 3); off is "(w/o) P". With `attention`
            also off, the views' features are concatenated.
        alpha: The weight of the local loss.
        beta: The weight of the global loss.
        mu: The weight of the consistency loss.
        tau: How far two predictions must agree to be joined in a pseudo-label graph.
    """

    def __init__(
        self,
        n_clusters: int | str | range = "auto",
        *,
        preset: str | Preset = "fast",
        local_calibration: bool = True,
        global_calibration: bool = True,
        consistency: bool = True,
        attention: bool = True,
        sampling: bool = True,
        alpha: float = 1.0,
        beta: float = 1.0,
        mu: float = 1.0,
        tau: float = 0.8,
        view_kinds: Any = None,
        view_columns: Any = None,
        column_types: Mapping[Any, Any] | None = None,
        encoders: Mapping[str, str] | None = None,
        max_samples: int = 10_000,
        device: str = "auto",
        verbose: bool = False,
        callback: Callback | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.preset = preset
        self.local_calibration = local_calibration
        self.global_calibration = global_calibration
        self.consistency = consistency
        self.attention = attention
        self.sampling = sampling
        self.alpha = alpha
        self.beta = beta
        self.mu = mu
        self.tau = tau
        self.view_kinds = view_kinds
        self.view_columns = view_columns
        self.column_types = column_types
        self.encoders = encoders
        self.max_samples = max_samples
        self.device = device
        self.verbose = verbose
        self.callback = callback
        self.random_state = random_state

    def _fit_sample(self, matrices: list[Matrix], setup: Setup) -> Fit:
        objective = Objective(**objective_parameters(self, Objective))
        preset, monitor = choose_preset(self.preset, DEALMVC_PRESETS), Monitor(self.verbose, self.callback)
        front_end, trainer = start(matrices, setup, preset, monitor)
        trainer.pretrain()
        groups = trainer.cluster(setup.n_clusters)
        trainer.start_head(groups)
        shares = train_dealmvc(trainer, objective).tolist()
        model = PaperModel(front_end, preset.gain, trainer.backbone, shares)
        return Fit(model, monitor.history, groups.labels, groups.k_scores, groups.support)
