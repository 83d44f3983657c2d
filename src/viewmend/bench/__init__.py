"""Compare methods over data sets, kinds and rates of noise, and seeds."""

from viewmend.bench.experiment import compare
from viewmend.bench.sets import Files

__all__ = ["Files", "compare"]
