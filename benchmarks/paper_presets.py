"""Run AIRMVC and DealMVC with the published networks and schedules, on files that hold labels.

python benchmarks/paper_presets.py bbcsport.mat uci-digit.mat          ACC, AUROC and seconds
python benchmarks/paper_presets.py bbcsport.mat --ablations            the same without each part in turn
python benchmarks/paper_presets.py bbcsport.mat --plain                the same in float32 with plain Adam
python benchmarks/paper_presets.py bbcsport.mat --step-times           the tuned loop against the plain one
"""

import argparse
import time
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import viewmend
from viewmend.training.device import has_bf16, resolve_device
from viewmend.training.loop import REPORT_EVERY
from viewmend.training.presets import AIRMVC_PRESETS, DEALMVC_PRESETS, Preset, Stage

METHODS = {"airmvc": (viewmend.AIRMVC, AIRMVC_PRESETS), "dealmvc": (viewmend.DealMVC, DEALMVC_PRESETS)}
ABLATIONS = {  # the papers' names, and the switches that are off
    "airmvc": {
        "(w/o) D&R": ("identify", "rectify"),
        "(w/o) Con": ("contrast",),
        "(w/o) D&R&Con": ("identify", "rectify", "contrast"),
        "Directly Rectify": ("identify",),
    },
    "dealmvc": {
        "(w/o) L": ("local_calibration",),
        "(w/o) G": ("global_calibration",),
        "(w/o) L&G": ("local_calibration", "global_calibration"),
        "(w/o) S": ("consistency",),
        "(w/o) P": ("sampling",),
        "(w/o) A": ("attention",),
        "(w/o) P&A": ("sampling", "attention"),
    },
}


def plain(preset: Preset) -> Preset:
    return replace(preset, bf16=False, fused=False)


def shortened(preset: Preset, steps: int) -> Preset:
    stages = {name: stage for name, stage in vars(preset).items() if isinstance(stage, Stage)}
    return replace(preset, **{name: replace(stage, max_steps=steps) for name, stage in stages.items()})


def score(model: Any, views: viewmend.Views, rate: float, noise: str) -> dict[str, float]:
    """Fit with `rate` of the rows of every view but the first replaced by that kind of noise."""
    mask = np.zeros((len(views), len(views.names)), bool)
    if rate:
        views, mask = viewmend.datasets.corrupt(
            views, rate, kind=noise, where="rest", random_state=model.random_state
        )
    start = time.perf_counter()
    model.fit(views)
    seconds, seen = time.perf_counter() - start, model.warm_labels_ >= 0
    aurocs = [
        roc_auc_score(hit, -p) for hit, p in zip(mask.T, model.clean_proba_.T, strict=True) if hit.any()
    ]
    return {
        "warm_acc": 100 * viewmend.metrics.evaluate(views.labels[seen], model.warm_labels_[seen])["acc"],
        "acc": 100 * viewmend.metrics.evaluate(views.labels, model.labels_)["acc"],
        "auroc": np.mean(aurocs) if aurocs else np.nan,
        "false_alarms": 100 * np.mean(model.clean_proba_[:, 1:][~mask[:, 1:]] < 0.5),
        "seconds": seconds,
    }


def step_times(model: Any, views: viewmend.Views) -> dict[str, float]:
    """Milliseconds a step in two stages, tuned and plain, between the loop's first two reports."""
    short = shortened(replace(model.preset, warm=Stage(0, 0.0), tune=Stage(0, 0.0)), 2 * REPORT_EVERY)
    stamps, row = {}, {}

    def stamp(stage: str, step: int, *_: object) -> None:
        stamps[stage, step // REPORT_EVERY] = time.perf_counter()

    for name, preset in {"tuned": short, "plain": plain(short)}.items():
        model.set_params(preset=preset, callback=stamp).fit(views)
        for stage in ("pretrain", "train"):
            row[f"{stage}_{name}_ms"] = 1000 * (stamps[stage, 2] - stamps[stage, 1]) / REPORT_EVERY
    ratios = {f"{s}_speedup": row[f"{s}_plain_ms"] / row[f"{s}_tuned_ms"] for s in ("pretrain", "train")}
    return row | ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--preset", choices=["paper", "fast"], default="paper")
    parser.add_argument("--rates", nargs="+", type=float, default=[0.1], help="DealMVC runs on clean data")
    parser.add_argument("--noise", default="uniform", help="a kind that datasets.corrupt takes")
    parser.add_argument("--seeds", nargs="+", type=int, default=[20])
    parser.add_argument("--ablations", action="store_true", help="also leave out each part")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--plain", action="store_true", help="float32 and plain Adam")
    parser.add_argument("--max-steps", type=int, help="cut every stage short")
    parser.add_argument("--step-times", action="store_true", help="time steps instead of scoring")
    args = parser.parse_args()

    device, rows = resolve_device(args.device), []
    print(f"device {device}, native bfloat16: {has_bf16(device)}")
    for path in args.files:
        views = viewmend.read(path)
        if views.labels is None:
            parser.error(f"{path} holds no labels")
        views = views[np.random.default_rng(0).permutation(len(views))]
        for method in args.methods:
            estimator, presets = METHODS[method]
            preset = plain(presets[args.preset]) if args.plain else presets[args.preset]
            preset = shortened(preset, args.max_steps) if args.max_steps else preset
            variants = {"whole": (), **(ABLATIONS[method] if args.ablations else {})}
            for rate, variant, seed in product(
                args.rates if method == "airmvc" else [0], variants, args.seeds
            ):
                k = len(np.unique(views.labels))
                model = estimator(k, preset=preset, device=args.device, verbose=True, random_state=seed)
                model.set_params(**dict.fromkeys(variants[variant], False))
                result = (
                    step_times(model, views) if args.step_times else score(model, views, rate, args.noise)
                )
                rows.append({"set": path.stem, "method": method, "rate": rate, "variant": variant, **result})
    means = pd.DataFrame(rows).groupby(["method", "set", "rate", "variant"], sort=False).mean()
    print(means.round(3).to_string(na_rep="-"))


if __name__ == "__main__":
    main()
