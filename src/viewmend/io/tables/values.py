"""Turn a table's feature cells into a matrix. What each column of words is, `data.recognition` decides."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from viewmend.data.codings import MISSING, Codings, StrayValueError, encode
from viewmend.data.frames import is_plain, left_out_note, travelling
from viewmend.data.recognition import recognise
from viewmend.errors import InputError
from viewmend.io.contents import Contents
from viewmend.io.options import Options, hint, listing
from viewmend.io.origin import Source
from viewmend.io.vocabulary import NUMBER

TEXT_GAPS = MISSING - {"None"}
"""How text and sheets spell a gap in any column. Among words, None is a level: a house without a pool."""
_KINDS = {"category": "categories", "date": "dates"}
_FAULTS_SHOWN = 20


@dataclass
class Cells:
    """The features of one table, with a row a sample.

    Attributes:
        frame: labelled by position in `names`. It may lack columns that plainly hold numbers.
        place: words the position of a (row, column) for a message.
        missing: the words that stand for a gap in any column.
    """

    frame: pd.DataFrame
    names: list[str]
    source: str
    place: Callable[[int, int], str]
    decimal: str | None = None
    missing: Collection[str] = ()

    def to_numbers(self, options: Options, contents: Contents) -> tuple[list[int], Codings]:
        """Make `frame` numeric, without its names and keys. Returns the columns kept, and their codings."""
        frame, names, codings, faults = self.frame, self.names, {}, []
        missing = {*self.missing, *options.missing_values}
        for j, dtype in frame.dtypes.items():
            declared = options.column_types.get(names[j])
            if is_plain(dtype) and dtype.kind != "c" and declared is None:
                continue
            if pd.api.types.is_complex_dtype(dtype):
                raise InputError(f"{self.source}: column {names[j]!r} holds complex numbers.")
            codings[j] = coding = recognise(
                frame[j],
                names[j],
                declared,
                alone=len(names) == 1,
                decimal=self.decimal,
                thousands=options.thousands,
                missing=missing,
            )
            try:
                if coding.kind == "key":
                    del frame[j]
                elif coding.has_levels or not is_plain(dtype) or coding.kind == "date":
                    frame[j] = encode(frame[j], coding, missing, options.thousands)
            except StrayValueError as stray:
                faults.append((f"{self.place(stray.row, j)} {stray}", stray.value))
        if faults:
            raise self._refusal(faults)
        self._note(codings, contents)
        kept = [j for j in range(len(names)) if j not in codings or codings[j].kind != "key"]
        return kept, travelling(codings, kept)

    def matrix(self) -> np.ndarray:
        """The numbers of `frame`, once it holds no other cells."""
        frame = self.frame
        matrix = frame.to_numpy(np.float32 if set(frame.dtypes) == {np.dtype("f4")} else np.float64)
        infinite = np.isinf(matrix)
        if len(columns := np.flatnonzero(infinite.any(axis=0))):
            places = (self.place(infinite[:, k].argmax(), frame.columns[k]) for k in columns)
            raise self._refusal([(f"{place} holds infinity", "") for place in places])
        return matrix

    def _refusal(self, faults: list[tuple[str, str]]) -> InputError:
        lines = [f"{self.source}, {fault}." for fault, _ in faults[:_FAULTS_SHOWN]]
        if len(faults) > _FAULTS_SHOWN:
            lines.append(f"{len(faults) - _FAULTS_SHOWN:,} more columns hold such cells.")
        marks = any(NUMBER.fullmatch(word) for _, word in faults)
        lines.append(
            f"Correct such a cell, empty it, list its word in {hint('missing_values')}, "
            + f"set {hint('decimal')} and {hint('thousands')}, " * marks
            + f"make the column a category in column_types= (--type), or leave it out with {hint('drop')}."
        )
        return InputError("\n".join(lines))

    def _note(self, codings: Codings, contents: Contents) -> None:
        def named(kind: str) -> list[str]:
            return [self.names[j] for j, coding in codings.items() if coding.kind == kind]

        for kind, plural in _KINDS.items():
            if found := named(kind):
                contents.note(self.source, f"read {listing(list(map(repr, found)))} as {plural}.")
        if keys := named("key"):
            contents.notes.append(left_out_note(self.source, keys))


def missing_words(file: Source | None) -> frozenset[str]:
    """Formats with types have a mark of their own for a gap."""
    return TEXT_GAPS if file is not None and file.format in ("text", "sheet") else frozenset()
