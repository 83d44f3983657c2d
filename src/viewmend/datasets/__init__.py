"""Data to experiment with: generated views, handwritten digits, and ways to corrupt any views."""

from viewmend.datasets.corruption import corrupt
from viewmend.datasets.digits import load_digit_views
from viewmend.datasets.faults import NOISE_KINDS
from viewmend.datasets.generated import make_views

__all__ = ["NOISE_KINDS", "corrupt", "load_digit_views", "make_views"]
