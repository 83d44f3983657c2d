"""Check a two-worker Dask cluster on input that is larger than both workers' memory limits together.

Writes generated views as Parquet, fits and predicts on the cluster, predicts again while a worker is
killed, and compares both sets of labels with those of a fit in memory. Exits with 1 if any differ.
The calling process needs about twice the input's size in memory, for that last fit.
"""

import argparse
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from dask.utils import format_bytes, parse_bytes

import viewmend
from viewmend.distributed import as_dask, connect, write_parquet

WIDTHS = (128, 64, 32)
PART_ROWS = 50_000


def write_input(folder: Path, n_samples: int) -> list[Path]:
    """A folder of Parquet parts for each view; 30% of the samples have a corrupt row."""
    views = viewmend.datasets.make_views(n_samples, 8, WIDTHS, random_state=0)
    paths = [folder / f"{name}.parquet" for name in views.names]
    for start in range(0, n_samples, PART_ROWS):
        part, _ = viewmend.datasets.corrupt(views[start : start + PART_ROWS], 0.3, random_state=start)
        for path, matrix in zip(paths, part.matrices, strict=True):
            path.mkdir(exist_ok=True)
            frame = pd.DataFrame(matrix).add_prefix(f"{path.stem}_x")
            frame.to_parquet(path / f"part-{start:012d}.parquet", index=False, use_dictionary=False)
    return paths


def write_and_kill(client: Any, model: Any, views: viewmend.Views, out: Path) -> int:
    """Write the results, killing one worker a third of the way in. Returns the parts written by then."""
    victim = min(client.run(os.getpid).values())
    total = views.matrices[0].array.numblocks[0]
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write_parquet, model, views, out)
        while (written := len(list(out.glob("labels.parquet/*")))) < total / 3 and not writing.done():
            time.sleep(0.02)
        if written == total:
            sys.exit("The run ended before a worker could be killed. Use more samples.")
        os.kill(victim, signal.SIGKILL)
        writing.result()
    return written


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=3_000_000)
    parser.add_argument("--memory-limit", default="1.2GB", help="for each worker")
    parser.add_argument("--method", default="ViewMend", choices=["ViewMend", "AIRMVC", "DealMVC"])
    parser.add_argument("--scratch", type=Path, help="where to keep the files for the time of the run")
    arguments = parser.parse_args()
    size, limits = 4 * arguments.samples * sum(WIDTHS), 2 * parse_bytes(arguments.memory_limit)
    verdict = "larger" if size > limits else "NOT larger"
    print(
        f"input {format_bytes(size)}: {verdict} than the workers' limits of {format_bytes(limits)} together"
    )
    method = getattr(viewmend, arguments.method)

    with TemporaryDirectory(dir=arguments.scratch) as scratch:
        folder = Path(scratch)
        paths = write_input(folder, arguments.samples)
        with connect(
            "local", n_workers=2, threads_per_worker=1, memory_limit=arguments.memory_limit
        ) as client:
            workers, start = set(client.run(os.getpid).values()), time.perf_counter()
            views = as_dask(viewmend.read(*paths))
            model = method(8, random_state=0).fit(views)
            fitted = time.perf_counter()
            write_parquet(model, views, folder / "calm")
            lost = len(workers - set(client.run(os.getpid).values()))
            print(
                f"fit {fitted - start:.1f} s, write {time.perf_counter() - fitted:.1f} s, {lost} workers lost"
            )
            print(f"killed a worker after {write_and_kill(client, model, views, folder / 'killed')} parts")
        expected = method(8, random_state=0).fit(viewmend.read(*paths, lazy=False)).labels_
        wrong = {
            run: np.count_nonzero(pd.read_parquet(folder / run / "labels.parquet")["cluster"] != expected)
            for run in ("calm", "killed")
        }
    for run, count in wrong.items():
        print(f"{run}: {count:,} of {arguments.samples:,} labels differ from those in memory")
    sys.exit(1 if lost or any(wrong.values()) else 0)


if __name__ == "__main__":
    main()
