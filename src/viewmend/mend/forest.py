"""Extremely randomised trees as plain arrays, which a model file can hold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from viewmend.data.stored import stored

LEAF = 3  # samples in a leaf, at least
TRIED = 10  # inputs that each split chooses from


@stored("forest", 1, "roots inputs left right numbers")
@dataclass
class Forest:
    """All trees' nodes, one after another.

    Attributes:
        roots: Each tree's first node.
        inputs: The input that a node splits on.
        left, right: A node's children; a leaf is its own.
        numbers: A node's threshold, or a leaf's answer.
    """

    roots: np.ndarray
    inputs: np.ndarray
    left: np.ndarray
    right: np.ndarray
    numbers: np.ndarray

    @classmethod
    def fit(cls, inputs: np.ndarray, targets: np.ndarray, classes: bool, most_rows: int, seed: int) -> Self:
        """Grow a tree for each row of `targets` (trees, n), on its own draw of up to `most_rows` samples."""
        rng, parts, roots = np.random.RandomState(seed), [], [0]
        grower = ExtraTreeClassifier if classes else ExtraTreeRegressor
        for target in targets:
            rows = rng.permutation(len(inputs))[:most_rows]
            model = grower(min_samples_leaf=LEAF, max_features=min(TRIED, inputs.shape[1]), random_state=rng)
            with config_context(skip_parameter_validation=True):
                tree = model.fit(
                    np.asfortranarray(inputs[rows], np.float32), target[rows], check_input=False
                ).tree_
            leaf, itself = tree.children_left < 0, np.arange(tree.node_count)
            answers = model.classes_[tree.value[:, 0].argmax(1)] if classes else tree.value[:, 0, 0]
            children = [
                roots[-1] + np.where(leaf, itself, side) for side in (tree.children_left, tree.children_right)
            ]
            parts.append([np.maximum(tree.feature, 0), *children, np.where(leaf, answers, tree.threshold)])
            roots.append(roots[-1] + tree.node_count)
        splits, left, right, numbers = map(np.concatenate, zip(*parts, strict=True))
        nodes = (
            splits.astype(np.int16),
            left.astype(np.int32),
            right.astype(np.int32),
            numbers.astype(np.float32),
        )
        return cls(np.array(roots[:-1]), *nodes)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """(trees, n) each tree's answers."""
        nodes, samples = np.repeat(self.roots[:, None], len(inputs), axis=1), np.arange(len(inputs))
        while True:
            lower = inputs[samples, self.inputs[nodes]] <= self.numbers[nodes]
            children = np.where(lower, self.left[nodes], self.right[nodes])
            if (children <= nodes).all():  # Children come after their parents, so a damaged file ends too.
                return self.numbers[nodes]
            nodes = np.maximum(children, nodes)
