"""Find the views among a file's named arrays (MATLAB, HDF5, npz, Zarr): shapes first, names second."""

from collections import Counter
from pathlib import Path

import numpy as np
from scipy import sparse

from viewmend.data.limits import check_column_count, check_declared_bytes
from viewmend.data.matrix import reindex_rows, row_slices
from viewmend.errors import InputError
from viewmend.io.contents import Block, Contents, as_ids, stem
from viewmend.io.options import NONE, Options, hint, listing
from viewmend.io.variable import Variable
from viewmend.io.vocabulary import ID_NAME, SPLIT_NAME, VIEWS_VARIABLE


def add_variables(path: Path, variables: list[Variable], options: Options, contents: Contents) -> None:
    """Add a block for each variable that is a view, with the labels, IDs and names that others hold."""
    contents.offered += dict.fromkeys(v.cell or v.name for v in variables)
    dropped = _pick("drop", options.drop, variables, contents)
    variables = [v for v in variables if v not in dropped]
    named = {
        option: _pick(option, [] if value in (None, NONE) else [str(value)], variables, contents)
        for option, value in (
            ("labels", options.labels),
            ("id_column", options.id_column),
            ("mask", options.mask),
        )
    }
    free = [v for v in variables if not any(v in picked for picked in named.values())]
    chosen = _pick("variables", options.variables, free, contents)
    if wrong := [v for v in chosen if not v.is_numeric]:
        raise InputError(f"{path}: {wrong[0].name} does not hold real numbers.")
    free = [v for v in free if v not in chosen]
    targets = [v for v in free if v.is_named_target]
    candidates = chosen or [v for v in free if v.is_matrix and v not in targets]
    if not candidates and not options.variables:
        candidates = [
            v for v in free if v.is_numeric and (len(variables) == 1 or v.cell) and v not in targets
        ]
    if not candidates:
        raise _unclear(
            path,
            variables,
            "holds no matrix that could be a view" + " among those asked for" * bool(options.variables),
        )

    count = _sample_count(
        path, variables, chosen or _best_cell(candidates), named["labels"] or targets, free, options
    )
    fitting = [v for v in free if count in v.shape]
    labels = _find_labels(path, named["labels"], fitting, count, options, contents)
    views = chosen or _find_views(
        [v for v in fitting if v not in targets and v is not labels] or candidates, count
    )
    if wrong := [v for v in views if count not in v.shape]:
        raise _unclear(path, variables, f"has {count:,} samples, but {wrong[0]} does not")
    masks = named["mask"] or [
        v for v in fitting if options.mask is None and v not in targets and v is not labels
    ]
    mask = next((v for v in masks if v not in views and v.is_mask(count, len(views))), None)
    if named["mask"] and mask is None:
        raise InputError(f"{path}: the mask must hold 0 and 1 for {count:,} samples and {len(views)} views.")
    if not chosen:
        left = [v for v in free if v.is_matrix and v not in (*views, labels, mask, *targets)]
        also = f" and left out {listing(list(dict.fromkeys(v.cell or v.name for v in left)))}" if left else ""
        if len(variables) > 1:
            contents.note(path, f"took {listing(views)} as views{also}; override with {hint('variables')}.")

    ids = _find_ids(
        path, named["id_column"], [v for v in fitting if v is not labels], count, options, contents
    )
    texts = [v for v in free if v.is_text and v is not labels and v is not ids]
    names = _view_names(path, views, texts)
    blocks = _as_blocks(path, views, names, count, options, contents)
    for block in blocks:
        block.ids = None if ids is None else as_ids(ids.value)
        block.labels = None if labels is None else labels.classes(count)
        block.columns = _column_names(block, blocks, texts)
    if len(variables) == 1 and options.transpose is None:
        blocks[0].oriented = False
    if mask is not None:
        _apply_mask(path, mask, blocks, bool(named["mask"]), contents)
    contents.blocks += blocks


def _pick(option: str, wanted: list[str], variables: list[Variable], contents: Contents) -> list[Variable]:
    """A name picks a variable, or everything in a cell, struct or group."""
    keys = [(key, v) for v in variables for key in v.aliases]
    return list(dict.fromkeys(keys[j][1] for j in contents.pick(option, wanted, [key for key, _ in keys])))


def _unclear(path: Path, variables: list[Variable], cause: str) -> InputError:
    held = listing(variables, 16) or "no arrays"
    return InputError(f"{path} {cause}. It holds {held}.\nPick the views with {hint('variables')}.")


def _best_cell(matrices: list[Variable]) -> list[Variable]:
    """The members of the cell that most likely holds the views; without a cell, all the matrices."""
    cells: dict[str, list[Variable]] = {}
    for v in matrices:
        if v.cell:
            cells.setdefault(v.cell, []).append(v)

    def rank(members: list[Variable]) -> tuple[bool, int]:
        return bool(VIEWS_VARIABLE.fullmatch(members[0].word)), sum(v.size for v in members)

    return max(cells.values(), key=rank, default=matrices)


def _sample_count(
    path: Path,
    variables: list[Variable],
    matrices: list[Variable],
    targets: list[Variable],
    free: list[Variable],
    options: Options,
) -> int:
    """The length that the labels and the matrices have in common."""
    lengths = [{v.shape[0], v.shape[-1], max(v.shape)} for v in matrices]
    if (turned := options.transposes(stem(path), str(path), *matrices[0].aliases)) is not None:
        return matrices[0].shape[-1 if turned else 0]
    shared = set.intersection(*lengths)
    labelled = [v for v in targets if any(max(v.shape) in sides for sides in lengths)]
    counts = {max(v.shape) for v in labelled}
    counts = (
        counts
        or {v.shape[0] for v in free if v.is_classes or (v.is_text and ID_NAME.fullmatch(v.word))} & shared
    )
    counts = counts & shared or counts
    split = [v for v in labelled if SPLIT_NAME.fullmatch(v.word)] if not options.variables else []
    if len(counts) > 1 or (len(split) > 1 and not matrices[0].cell):
        raise _unclear(path, variables, "holds more than one set of samples")
    if counts:
        return counts.pop()
    if not shared:
        raise _unclear(path, variables, "holds matrices with different numbers of samples")
    return max(shared, key=lambda length: (sum(v.shape[0] == length for v in matrices), length))


def _find_labels(
    path: Path,
    asked: list[Variable],
    fitting: list[Variable],
    count: int,
    options: Options,
    contents: Contents,
) -> Variable | None:
    if asked:
        if asked[0].classes(count) is None:
            raise InputError(f"{path}: {asked[0]} does not give one class to each of the {count:,} samples.")
        return asked[0]
    if options.labels is not None:
        return None
    named = [v for v in fitting if v.is_named_target]
    for v in named or [v for v in fitting if v.is_classes]:
        if v.classes(count) is not None:
            contents.note(path, f"took {v.cell or v.name} as labels; override with {hint('labels')}.")
            return v
    if named:
        contents.note(
            path, f"{named[0]} gives some samples several classes or none; pick other {hint('labels')}."
        )
    return None


def _find_views(fitting: list[Variable], count: int) -> list[Variable]:
    views = _best_cell([v for v in fitting if v.is_matrix] or fitting)
    if views[0].cell:
        return [v for v in views[0].siblings if v.is_numeric and (v in fitting or count not in v.shape)]
    return [v for v in views if not v.is_mask(count, len(views) - 1)] or views


def _find_ids(
    path: Path,
    asked: list[Variable],
    fitting: list[Variable],
    count: int,
    options: Options,
    contents: Contents,
) -> Variable | None:
    if asked:
        if asked[0].shape != (count,):
            raise InputError(f"{path}: {asked[0]} does not give an ID to each of the {count:,} samples.")
        return asked[0]
    distinct = [v for v in fitting if v.shape == (count,) and len(set(v.value)) == count]
    found = [v for v in distinct if ID_NAME.fullmatch(v.word) or v.word == "obs_names"]
    if options.id_column == NONE or not found:
        return None
    contents.note(path, f"took {found[0].name} as IDs; override with {hint('id_column')}.")
    return found[0]


def _view_names(path: Path, views: list[Variable], texts: list[Variable]) -> list[str]:
    for v in texts:
        if "view" in v.word.lower() and len(set(v.value)) == len(v.value) == len(views):
            return list(as_ids(v.value))
    if len(views) == 1:
        return [stem(path)]
    if len({v.cell for v in views}) == 1 and views[0].cell:
        return [f"view{v.siblings.index(v) + 1}" for v in views]
    words = [v.word for v in views]
    return words if len(set(words)) == len(words) else [v.name for v in views]


def _column_names(block: Block, blocks: list[Block], texts: list[Variable]) -> list[str] | None:
    width = block.matrix.shape[1]
    found = [
        v
        for v in texts
        if v.shape == (width,) and any(word in v.name.lower() for word in ("col", "fea", "gene", "var"))
    ]
    alone = sum(other.matrix.shape[1] == width for other in blocks) == 1
    return list(as_ids(found[0].value)) if len(found) == 1 and alone else None


def _as_blocks(
    path: Path, views: list[Variable], names: list[str], count: int, options: Options, contents: Contents
) -> list[Block]:
    """Put each view's samples in its rows. A square view follows the others."""
    plain = Counter(v.shape[0] != count for v in views if v.shape.count(count) == 1)
    blocks, turned = [], []
    for v, name in zip(views, names, strict=True):
        source = f"{path}, {v.name}" if len(views) > 1 else str(path)
        contents.pick("transpose", options.transpose or [], [stem(path), str(path), *v.aliases])
        last = options.transposes(stem(path), str(path), *v.aliases)
        if last is None:
            last = plain[True] > plain[False]
            axis = len(v.shape) - 1 if last and v.shape[-1] == count else v.shape.index(count)
            turned += [v.name] * (axis > 0)
        elif v.shape[axis := (len(v.shape) - 1) * last] != count:
            raise InputError(
                f"{path}: with {hint('transpose')} as given, {v} does not have {count:,} samples."
            )
        check_column_count(v.size // count, source)
        check_declared_bytes(8 * count, source)
        blocks.append(Block(name, source, v.as_matrix(axis), oriented=True))
    if turned:
        contents.note(
            path, f"read the columns of {listing(turned)} as samples; override with {hint('transpose')}."
        )
    return blocks


def _apply_mask(path: Path, mask: Variable, blocks: list[Block], asked: bool, contents: Contents) -> None:
    """Mark absent rows. The rows that hold nothing tell whether 0 or 1 stands for absent."""
    marks = mask.by_sample(len(blocks[0])) != 0
    held = np.column_stack([_holds_values(block.matrix) for block in blocks])
    options = [absent for absent in (~marks, marks) if absent.any() and not (absent & held).any()]
    if not options and not asked:
        if not marks.all():
            contents.note(
                path, f"{mask.name} may mark absent rows, but they hold data; {hint('mask')} applies it."
            )
        return
    absent = options[0] if options else ~marks
    for block, rows in zip(blocks, absent.T, strict=True):
        block.matrix = reindex_rows(block.matrix, np.where(rows, -1, np.arange(len(block))))
    contents.note(
        path, f"{mask.name} marks {absent.sum():,} rows as missing; override with {hint('mask', NONE)}."
    )


def _holds_values(matrix: np.ndarray | sparse.csr_array) -> np.ndarray:
    return np.concatenate([(abs(matrix[rows]) > 0).sum(axis=1) > 0 for rows in row_slices([matrix])])
