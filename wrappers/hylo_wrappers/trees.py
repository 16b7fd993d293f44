"""Rows of an observation or an info, whether it is one array or a dict of them."""

from typing import Any

import numpy as np


def take(tree: Any, rows: Any) -> Any:
    """Return `rows` of every array."""
    if isinstance(tree, dict):
        return {key: take(branch, rows) for key, branch in tree.items()}
    return tree[rows]


def stack(trees: list[Any]) -> Any:
    """Join equal trees along a new leading axis."""
    if isinstance(trees[0], dict):
        return {key: stack([tree[key] for tree in trees]) for key in trees[0]}
    return np.stack(trees)


def put(tree: Any, rows: int | np.ndarray, values: Any) -> None:
    """Undo `take`, in place."""
    if isinstance(tree, dict):
        for key, branch in tree.items():
            put(branch, rows, values[key])
    else:
        tree[rows] = values


def scatter(tree: Any, slots: np.ndarray, batch_size: int) -> np.ndarray:
    """Return Gymnasium's `final_obs`: row i of `tree` at `slots[i]`, and None elsewhere."""
    objects = np.empty(batch_size, object)
    for row, slot in enumerate(slots.tolist()):
        objects[slot] = take(tree, row)
    return objects


def as_batch_of_one(tree: Any) -> Any:
    """Return one slot's values with a leading axis."""
    if isinstance(tree, dict):
        return {key: as_batch_of_one(branch) for key, branch in tree.items()}
    return np.asarray(tree, object if type(tree) is str else None)[None]
