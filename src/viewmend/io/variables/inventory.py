"""Decide which of a file's named arrays are views, labels, IDs or a mask: shapes first, names second.

Labels are a vector of repeated words or whole numbers, a copy of it for each view, or one-hot rows; several
classes for one sample give no labels. Their length is the number of samples, or else the length that all
matrices share, rows winning a tie. A mask is a 0/1 matrix of samples by views that marks the empty rows.
"""

from pathlib import Path

from viewmend.errors import InputError
from viewmend.io.contents import Contents, natural_key
from viewmend.io.files import stem
from viewmend.io.options import NONE, Options, as_list, hint, listing
from viewmend.io.variables.variable import Variable
from viewmend.io.vocabulary import ID_NAME, SPLIT_NAME, VIEWS_VARIABLE


class VariableRoles:
    """The number of samples in a file, and the variable that plays each role."""

    def __init__(self, path: Path, variables: list[Variable], options: Options, contents: Contents) -> None:
        self.path, self.variables, self.options, self.contents = path, variables, options, contents
        contents.offered += [v.cell or v.name for v in variables]
        self.free = list(variables)
        """The variables that have no role yet."""
        self._claim("drop")
        labels, ids, mask, views = map(self._claim, ("labels", "id_column", "mask", "variables"))
        if wrong := [v for v in views if not v.is_numeric]:
            raise InputError(f"{path}: {wrong[0].name} does not hold real numbers.")
        targets = [v for v in self.free if v.is_named_target]
        self.free = [v for v in self.free if v not in targets]
        candidates = views or self._candidates()
        self.count = self._sample_count(views or _best_group(candidates), labels or targets)
        self.labels = self._find_labels(labels, targets)
        self.ids = self._find_ids(ids)
        self.views = views or self._find_views(candidates)
        if wrong := [v for v in self.views if self.count not in v.shape]:
            raise self._unclear(f"has {self.count:,} samples, but {wrong[0]} does not")
        self.mask = self._find_mask(mask)
        if not views and len(variables) > 1:
            left = [v for v in self.free if v.is_matrix or (v.is_numeric and self.count in v.shape)]
            names = list(dict.fromkeys(v.cell or v.name for v in left if v not in (*self.views, self.mask)))
            self._note(
                f"{listing(self.views)} as views" + f" and left out {listing(names)}" * bool(names),
                "variables",
            )

    def transposes(self, variable: Variable) -> bool | None:
        """Whether the user said that a view's samples are in its columns."""
        names = [stem(self.path), str(self.path), variable.numbered_name, *variable.aliases]
        self.contents.pick("transpose", self.options.transpose, names)
        return self.options.transposes(*names)

    def _claim(self, option: str) -> list[Variable]:
        """What an option names: a variable, or everything in a cell, struct or group."""
        wanted = [name for name in as_list(getattr(self.options, option)) if name != NONE]
        keys = [(key, v) for v in self.free for key in v.aliases]
        found = list(
            dict.fromkeys(keys[j][1] for j in self.contents.pick(option, wanted, [k for k, _ in keys]))
        )
        self.free = [v for v in self.free if v not in found]
        return found

    def _note(self, taken: str, option: str) -> None:
        self.contents.note(self.path, f"took {taken}; override with {hint(option)}.")

    def _unclear(self, cause: str) -> InputError:
        held = listing(self.variables, 16) or "no arrays"
        return InputError(f"{self.path} {cause}. It holds {held}.\nPick the views with {hint('variables')}.")

    def _candidates(self) -> list[Variable]:
        if self.options.variables and len(self.variables) > 1:
            raise self._unclear(f"has no variable {listing(self.options.variables)}")
        vectors = [v for v in self.free if v.is_numeric and (v.cell or len(self.variables) == 1)]
        if found := [v for v in self.free if v.is_matrix] or vectors:
            return found
        raise self._unclear("has no matrix of real numbers")

    def _sample_count(self, matrices: list[Variable], targets: list[Variable]) -> int:
        """The length that the labels and the matrices have in common."""
        if (turned := self.transposes(matrices[0])) is not None:
            return matrices[0].shape[-1 if turned else 0]
        sides = [{v.shape[0], v.shape[-1], max(v.shape)} for v in matrices]
        shared = set.intersection(*sides)
        targets = [v for v in targets if max(v.shape) in set.union(*sides)]
        counts = {max(v.shape) for v in targets}
        if not counts:
            telling = [v for v in self.free if v.is_classes or (v.is_text and ID_NAME.fullmatch(v.word))]
            counts = {max(v.shape) for v in telling if len(self.variables) > 1} & shared
        counts = counts & shared or counts
        splits = sum(bool(SPLIT_NAME.fullmatch(v.word)) for v in targets)
        if len(counts) > 1 or (splits > 1 and not self.options.variables and not matrices[0].cell):
            raise self._unclear("has more than one set of samples")
        if not counts and not shared:
            raise self._unclear("has matrices with different numbers of samples")
        return max(counts or shared, key=lambda side: (sum(v.shape[0] == side for v in matrices), side))

    def _find_labels(self, asked: list[Variable], targets: list[Variable]) -> Variable | None:
        if asked and asked[0].classes(self.count) is None:
            raise InputError(
                f"{self.path}: {asked[0]} does not give a class to each of {self.count:,} samples."
            )
        if asked or self.options.labels is not None or len(self.variables) == 1:
            return next(iter(asked), None)
        named = [v for v in targets if self.count in v.shape]
        found = [
            v for v in named or self.free if (named or v.is_classes) and v.classes(self.count) is not None
        ]
        if len(found) > 1 and not named:  # a vector is likelier than a matrix, which may be a view
            found.sort(key=lambda v: v.is_matrix)
        if found:
            self._note(f"{found[0].cell or found[0].name} as labels", "labels")
            self.free = [v for v in self.free if v is not found[0]]
        elif named:
            self._note(f"no labels, as {named[0]} gives some samples several classes or none", "labels")
        return next(iter(found), None)

    def _find_ids(self, asked: list[Variable]) -> Variable | None:
        if asked and asked[0].shape != (self.count,):
            raise InputError(
                f"{self.path}: {asked[0]} does not give an ID to each of {self.count:,} samples."
            )
        if asked or self.options.id_column == NONE:
            return next(iter(asked), None)
        for v in self.free:
            named = ID_NAME.fullmatch(v.word) or v.word == "obs_names"
            if named and v.shape == (self.count,) and len(set(v.value)) == self.count:
                self._note(f"{v.name} as IDs", "id_column")
                self.free.remove(v)
                return v
        return None

    def _find_views(self, candidates: list[Variable]) -> list[Variable]:
        fitting = [v for v in candidates if v in self.free and self.count in v.shape]
        views = _best_group(fitting or candidates)
        if views[0].cell:
            return [v for v in views[0].siblings if v.is_numeric and v in self.free]
        if len({v.name.rstrip("0123456789") for v in views}) == 1:
            views.sort(key=lambda v: natural_key(v.name))
        return [v for v in views if not v.is_mask(self.count, len(views) - 1)] or views

    def _find_mask(self, asked: list[Variable]) -> Variable | None:
        others = [v for v in self.free if v not in self.views and self.options.mask is None]
        mask = next((v for v in asked or others if v.is_mask(self.count, len(self.views))), None)
        if asked and mask is None:
            raise InputError(
                f"{self.path}: a mask holds 0 or 1 for {self.count:,} samples by {len(self.views)} views, "
                f"which {asked[0]} does not."
            )
        return mask


def _best_group(matrices: list[Variable]) -> list[Variable]:
    """The cell most likely to hold the views, or the matrices outside any cell. A cell beats its copies."""
    groups: dict[str, list[Variable]] = {}
    for v in matrices:
        groups.setdefault(v.cell, []).append(v)

    def rank(members: list[Variable]) -> tuple[bool, int]:
        in_cell = bool(members[0].cell)
        named = bool(VIEWS_VARIABLE.fullmatch(members[0].word))
        return in_cell and named, sum(v.size for v in members) * (3 if in_cell else 1)

    return max(groups.values(), key=rank)
