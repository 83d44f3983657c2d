"""Mend any number of samples: give rows back to their owners, then change each chunk's cells and rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from viewmend.data.blocks import dask_array, gather_blocks, is_dask, map_blocks
from viewmend.data.containers import is_one_table
from viewmend.data.layout import Arranged
from viewmend.data.matrix import Absent, Matrix, take_rows, to_dense
from viewmend.data.streaming import chunks
from viewmend.data.views import Views
from viewmend.detect.cells.screened import Screened
from viewmend.errors import InputError
from viewmend.mend.changes import Lines, changes_table, lines_of
from viewmend.mend.edits import REASONS, Chunk
from viewmend.mend.mender import Mends
from viewmend.mend.moves import find_moves
from viewmend.mend.options import Options
from viewmend.mend.patching import Patch, patched, stack
from viewmend.mend.restoring import item_patch, repack, restore
from viewmend.mend.units import OwnUnits
from viewmend.prepare.torch_state import default_settings


class Moved(NamedTuple):
    """A view's rows that go back: their owners, increasing, where they were found, and their values."""

    owners: np.ndarray
    sources: np.ndarray
    values: Matrix

    def within(self, start: int, count: int) -> Self:
        """Those whose owners are among `count` samples from `start`, counted from there."""
        at = np.arange(*np.searchsorted(self.owners, [start, start + count]))
        return type(self)(self.owners[at] - start, self.sources[at], self.values[at])


@dataclass
class Repair:
    """All that a block of samples needs to be mended, here or on a worker.

    Attributes:
        moved: By view.
        absent: The views that have no form of their own, and come back dense.
        units: The samples' batches, if the model corrects for them.
    """

    model: Screened
    mender: Mends | None
    options: Options
    moved: dict[int, Moved]
    absent: list[int]
    units: OwnUnits | None = None

    @classmethod
    @default_settings()
    def plan(
        cls,
        model: Screened,
        mender: Mends | None,
        X: Any,
        views: Views,
        options: Options,
        units: OwnUnits | None = None,
    ) -> Self:
        """Look across all samples for the rows that have another owner."""
        moved = {}
        if "mixups" in options.fix:
            judged = views if units is None else units.corrected(views)
            view, sources, owners = find_moves(model, judged, options.threshold, options.keep)
            for v in np.unique(view).tolist():
                at = np.flatnonzero(view == v)[np.argsort(owners[view == v])]
                moved[v] = Moved(owners[at], sources[at], take_rows(views.matrices[v], sources[at]))
        absent = [v for v, matrix in enumerate(views.matrices) if isinstance(matrix, Absent)]
        # In one table, there is nowhere to put an absent view.
        keep = [*options.keep, *views.encoded, *(absent if is_one_table(X) else [])]
        return cls(model, mender, options._replace(keep=keep), moved, absent, units)

    def within(self, start: int, count: int) -> Self:
        """The same for `count` samples from `start`, counted from there."""
        moved = {v: moved.within(start, count) for v, moved in self.moved.items()}
        return replace(self, moved=moved, units=self.units and self.units.of(slice(start, start + count)))

    def mend(self, X: Any, arranged: Arranged, listed: bool) -> tuple[Any, Any, pd.DataFrame | None]:
        """A mended copy of X, an (n, V) mask of the rows that changed, and the changes if `listed`."""
        views = arranged.views
        if is_dask(views):
            return *self._lazily(X, arranged), self.changes(arranged) if listed else None
        patches, lines = self.patches(views, 0, listed)
        mask = _mask(patches, len(views))
        for v in set(views.encoded) & set(self.moved):
            patches[v] = item_patch(arranged, v, *self.moved[v][:2])
        return (
            restore(X, arranged, patches),
            mask,
            changes_table(lines, views, arranged.ids) if listed else None,
        )

    def changes(self, arranged: Arranged) -> pd.DataFrame:
        """The changes alone."""
        views = arranged.views
        blocks = gather_blocks(self._lines, views) if is_dask(views) else [self._lines(views, 0)]
        return changes_table([lines for block in blocks for lines in block], views, arranged.ids)

    def patches(self, views: Views, first: int, listed: bool) -> tuple[list[Patch], list[Lines]]:
        """One patch a view, its rows increasing and counted from the start of `views`; and the changes."""
        found: list[list[Patch]] = [[] for _ in views.names]
        listing = []
        for patches, lines in self._chunks(views, first):
            listing += lines if listed else []
            for v, patch in patches:
                found[v].append(patch._replace(rows=patch.rows - first))
        return [_join(found.pop(0), width) for width in views.widths], listing

    def _lines(self, views: Views, first: int) -> list[Lines]:
        return [part for _, lines in self._chunks(views, first) for part in lines]

    def _chunks(self, views: Views, first: int) -> Iterator[tuple[list[tuple[int, Patch]], list[Lines]]]:
        return (self._chunk(matrices, start) for start, matrices in chunks(views, first))

    @default_settings()
    def _chunk(self, matrices: list[Matrix], start: int) -> tuple[list[tuple[int, Patch]], list[Lines]]:
        """(view, patch) pairs of which a later one overrides an earlier, and the changes."""
        new: list[tuple[int, np.ndarray, Matrix]] = []
        lines, own = [], self.within(start, matrices[0].shape[0])
        for v, (owners, sources, values) in own.moved.items():
            matrices[v] = patched(matrices[v], [Patch(owners, values)])
            new.append((v, owners, values))
            lines.append(lines_of(start + owners, v, REASONS.index("mixup"), new=sources))
        chunk = Chunk(self.model, self.mender, matrices, self.options.threshold, own.units)
        for v, (rows, cells) in chunk.edits(self.options).items():
            if rows is not None:
                new.append((v, rows.rows, rows.values))
                lines.append(lines_of(start + rows.rows, v, rows.why))
            if len(cells.rows):
                new.append((v, *cells.applied(matrices[v])))
                lines.append(lines_of(start + cells.rows, v, cells.why, cells.columns, cells.old, cells.new))
        stays_sparse = [v not in self.absent and sparse.issparse(matrix) for v, matrix in enumerate(matrices)]
        return [
            (v, Patch(start + rows, sparse.csr_array(values) if stays_sparse[v] else values))
            for v, rows, values in new
        ], lines

    def _block(self, views: Views, first: int) -> dict[Any, Matrix]:
        """Views that fit in memory, mended, by position; and under "mask", the rows that changed."""
        patches, _ = self.patches(views, first, listed=False)
        mended: dict[Any, Matrix] = {"mask": _mask(patches, len(views))}
        for v, (matrix, patch) in enumerate(zip(views.matrices, patches, strict=True)):
            mended[v] = patched(to_dense(matrix) if v in self.absent else matrix, [patch])
        return mended

    def _lazily(self, X: Any, arranged: Arranged) -> tuple[Any, Any]:
        views = arranged.views
        examples: dict[Any, Matrix] = {"mask": np.empty((0, len(views.names)), bool)}
        for v, matrix in enumerate(views.matrices):
            is_sparse = v not in self.absent and sparse.issparse(dask_array(matrix)._meta)
            examples[v] = (sparse.csr_array if is_sparse else np.empty)(
                (0, matrix.shape[1]), dtype=matrix.dtype
            )
        arrays = map_blocks(self._block, views, examples)
        mended: dict[str, Any] = {}
        for v, place in enumerate(arranged.places):
            if place is None:
                continue
            if place.table.index is not None:
                raise InputError("mend takes Dask arrays as they are, not inside an AnnData. Pass each .X.")
            if place.columns is None:
                mended[place.table.name] = arrays[v]
            else:
                table = mended.setdefault(place.table.name, dask_array(place.table.numbers).copy())
                table[:, place.columns] = arrays[v]
        return repack(X, arranged, mended, {v: arrays[v] for v in self.absent}), arrays["mask"]


def _mask(patches: list[Patch], n: int) -> np.ndarray:
    mask = np.zeros((n, len(patches)), dtype=bool)
    for v, patch in enumerate(patches):
        mask[patch.rows, v] = True
    return mask


def _join(parts: list[Patch], width: int) -> Patch:
    """One patch with increasing rows, each from the last part that has it."""
    if not parts:
        return Patch(np.empty(0, np.intp), np.empty((0, width), np.float32))
    rows, values = np.concatenate([part.rows for part in parts]), stack([part.values for part in parts])
    if (np.diff(rows) > 0).all():
        return Patch(rows, values)
    unique, from_end = np.unique(rows[::-1], return_index=True)
    return Patch(unique, values[len(rows) - 1 - from_end])
