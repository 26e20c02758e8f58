"""The part of a tree that a plot shows, and where each of its branches stands."""

from __future__ import annotations

import heapq
import operator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from ._dendrogram import Dendrogram

_DRAWN_WHOLE = 1000
# As many as can carry a legible label in a figure of the default size.
_TIPS_WHEN_TRUNCATED = 48


@dataclass(eq=False)
class Branch:
    """One node, or a bundle of siblings. A branch without children is a tip."""

    nodes: list[int]
    height: float
    size: int
    children: list[Branch] = field(default_factory=list)
    position: float = 0.0


class Sketch:
    """The highest merges of a tree, opened until there are `max_leaves` tips, one unit apart."""

    def __init__(self, tree: Dendrogram, max_leaves: int | None) -> None:
        n = tree.n_leaves
        if max_leaves is None:
            max_leaves = n if n <= _DRAWN_WHOLE else _TIPS_WHEN_TRUNCATED
        if operator.index(max_leaves) < 1:
            raise ValueError(f"max_leaves must be at least 1, not {max_leaves}")
        self.tree = tree
        self.root = self._branch([len(tree.heights) - 1])
        # One wide node must not use up all the tips.
        widest = n if n <= max_leaves else max(2, max_leaves // 3)
        closed, spare = [(-self.root.nodes[0], self.root)] if n > 1 else [], max_leaves - 1
        while closed and spare:
            _, branch = heapq.heappop(closed)
            groups = self._groups(branch.nodes[0], min(widest, spare + 1))
            branch.children = [self._branch(group) for group in groups]
            spare -= len(groups) - 1
            for child in branch.children:
                if len(child.nodes) == 1 and child.size > 1:
                    heapq.heappush(closed, (-child.nodes[0], child))
        self._place()

    def _branch(self, nodes: list[int]) -> Branch:
        heights, sizes = self.tree.heights[nodes], self.tree.sizes[nodes]
        return Branch(nodes, float(heights.max()), int(sizes.sum()))

    def _groups(self, node: int, limit: int) -> list[list[int]]:
        """A node's children, with the smallest in one bundle if there are more than `limit`."""
        children = self.tree.children(node)
        if np.isinf(self.tree.heights[node]):
            # A binary tree joins its parts two at a time, but a forest shows them side by side.
            is_finite = np.isfinite(self.tree.heights)
            children = np.flatnonzero(is_finite & ~is_finite[self.tree.parents])
            children = children[np.argsort(self.tree._tree.starts()[children])]
        if len(children) <= limit:
            return [[child] for child in children.tolist()]
        by_size = np.argsort(self.tree.sizes[children], kind="stable")
        bundled, shown = np.split(by_size, [len(children) - limit + 1])
        return [
            children[bundled].tolist(),
            *([child] for child in children[np.sort(shown)].tolist()),
        ]

    def _place(self) -> None:
        """List the branches, children first and from left to right, and give them positions."""
        self.branches: list[Branch] = []
        pending = [self.root]
        while pending:
            self.branches.append(pending.pop())
            pending.extend(self.branches[-1].children)
        self.branches.reverse()
        self.tips: list[Branch] = []
        for branch in self.branches:
            if branch.children:
                branch.position = (branch.children[0].position + branch.children[-1].position) / 2
            else:
                branch.position = len(self.tips)
                self.tips.append(branch)

    def tip_of_each_leaf(self) -> NDArray[np.int64]:
        """The position of the tip that holds each leaf."""
        nodes = np.concatenate([tip.nodes for tip in self.tips])
        tips = np.repeat(np.arange(len(self.tips)), [len(tip.nodes) for tip in self.tips])
        starts = self.tree._tree.starts()
        order = np.argsort(starts[nodes])
        return np.repeat(tips[order], self.tree.sizes[nodes[order]])[starts[: self.tree.n_leaves]]

    def lean_towards(
        self, tips: NDArray[np.int64], partners: NDArray[np.int64]
    ) -> NDArray[np.int64]:
        """Sort siblings by the mean of the `partners` of their tips. Returns where `tips` went."""
        before = self.tips
        totals = np.bincount(tips, partners, len(before)), np.bincount(tips, minlength=len(before))
        pull = dict(zip(before, np.column_stack(totals), strict=True))
        for branch in self.branches:
            if branch.children:
                pull[branch] = np.sum([pull[child] for child in branch.children], axis=0)
                branch.children.sort(key=lambda child: pull[child][0] / max(pull[child][1], 1))
        self._place()
        return np.array([tip.position for tip in before], dtype=np.int64)[tips]
