"""Variants of the methods: the papers' ablations and parameter sweeps, under the papers' names."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from viewmend.bench.methods import Method, parse_value
from viewmend.errors import InputError

# Each ablation lists the parameters that it switches off.
ABLATIONS = {
    "viewmend": {
        "w/o identification": ["identify"],
        "w/o rectification": ["rectify"],
        "w/o contrast": ["contrast"],
        "w/o calibration": ["calibrate"],
    },
    "airmvc": {
        "directly rectify": ["identify"],
        "w/o D&R": ["identify", "rectify"],
        "w/o Con": ["contrast"],
        "w/o D&R&Con": ["identify", "rectify", "contrast"],
    },
    "dealmvc": {
        "w/o L": ["local_calibration"],
        "w/o G": ["global_calibration"],
        "w/o L&G": ["local_calibration", "global_calibration"],
        "w/o S": ["consistency"],
        "w/o P": ["sampling"],
        "w/o A": ["attention"],
        "w/o P&A": ["sampling", "attention"],
    },
}
_WEIGHTS = [0.01, 0.1, 1.0, 10.0]
GRIDS = {"alpha": _WEIGHTS, "beta": _WEIGHTS, "mu": _WEIGHTS, "tau": [0.2, 0.4, 0.6, 0.8]}


class Point(NamedTuple):
    """One value of a swept parameter: `method` is `base` with that value."""

    base: str
    param: str
    value: Any
    method: Method


def ablate(methods: Sequence[Method]) -> list[Method]:
    """The ablations of those methods that have any."""
    variants = [
        method.variant(name, dict.fromkeys(switches, False))
        for method in methods
        for name, switches in ABLATIONS.get(method.name, {}).items()
    ]
    if not variants:
        raise InputError(f"Ablations need one of these methods: {', '.join(ABLATIONS)}.")
    return variants


def sweep(methods: Sequence[Method], text: str) -> list[Point]:
    """Vary `PARAM` over its usual grid, or `PARAM=A,B,C` over those values, in each method that takes it."""
    param, _, listed = text.partition("=")
    values = [parse_value(value) for value in listed.split(",")] if listed else GRIDS.get(param)
    if values is None:
        raise InputError(
            f"Give the values to sweep, as in {param}=1,2,3. Only {', '.join(GRIDS)} have a usual grid."
        )
    points = [
        Point(method.label, param, value, method.variant(f"{param}={value}", {param: value}))
        for method in methods
        if method.accepts(param)
        for value in values
    ]
    if not points:
        raise InputError(f"None of the methods has a parameter {param!r} to sweep.")
    return points
