"""AIRMVC's rectification and noise-robust contrast (Eq. 7-11)."""

from torch import Tensor

from viewmend.training.networks.autoencoder import soft_cross_entropy
from viewmend.training.networks.calibration import pair_mean

MAX_SIMILARITY = 0.9  # a pair this close is pulled no further, which bounds Eq. 10 from below


def rectify(proba: Tensor, clean: Tensor, trusted: int) -> Tensor:
    """Eq. 7, m: (V, n, k) predictions, moved toward the trusted view's as the (V, n) φ falls."""
    return proba[trusted].lerp(proba, clean[..., None])


def rectification_loss(logits: Tensor, target: Tensor, present: Tensor, trusted: int) -> Tensor:
    """Eq. 8: the cross-entropy from the constant m to each other view's prediction.

    `logits` and `target` are (V, n, k), `present` is (V, n). A row counts where its sample also has
    the trusted view.
    """
    counted = present * present[trusted]
    counted[trusted] = 0
    return soft_cross_entropy(logits, target, counted)


def gated_contrast_loss(
    similarity: Tensor, agreement: Tensor, threshold: float, left: Tensor, right: Tensor
) -> Tensor:
    """Eq. 10 and 11: pull together, across views, the samples whose predictions agree.

    Both orders of a pair of views give the same sum, so each of the P pairs comes once.

    Args:
        similarity: (P, n, n) cosines between the rows of a pair's two views (Eq. 9).
        agreement: (P, n, n) inner products of their predictions.
        threshold: τ.
        left: (P, n), 1 where the sample has the pair's first view.
        right: (P, n), the same for its second.
    """
    gate = (agreement >= threshold) * left[..., None] * right[:, None]
    # Eq. 10's second term is its first with i and j exchanged, so the gate is mirrored instead.
    return pair_mean((gate + gate.mT) * (1 - similarity.clamp_max(MAX_SIMILARITY)).log(), left, right)
