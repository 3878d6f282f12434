"""Samples arranged for speed.

Each event, and the injections, become rows of samples sorted by distance. Over one row everything
that depends on distance is a short polynomial, so a likelihood call solves the cosmology at a few
distances and never looks anything up. The coordinate is v = ln(1 + dL / 500 Mpc), in which
redshift is smooth for every H0 and Om0.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.polynomial.chebyshev import chebvander

from .catalog import Samples
from .numerics import chebyshev

KNEE = 500.0  # Mpc
ANCHORS = 14


class Block(NamedTuple):
    """G groups (events, or the one set of injections) of R rows of S samples, in float32."""

    mass_1: Any  # [G, R, S]
    mass_ratio: Any  # [G, R, S]
    position: Any  # [G, R, S], in [-1, 1] across the row's interval of v
    log_weight: Any  # [G, R, S], ln(dL^2 / prior) less the group's scale; -inf for padding
    square: Any  # [G, R, S], sum(w^2) / sum(w)^2 of the samples merged into each; or None
    interval: Any  # [G, R], each row's among I
    interpolation: Any  # [I, K, ANCHORS], from the anchors to each interval's K nodes
    log_scale: Any  # [G]
    generated: Any  # [G], the count by which a group's sum is divided


class Layout(NamedTuple):
    events: Block
    injections: Block
    anchors: Any  # [ANCHORS], the distances at which the cosmology is solved
    ceiling: Any = np.inf  # [G], the most that each event may add to lnL; for merged samples


def _coordinate(distance: np.ndarray) -> np.ndarray:
    return np.log1p(distance / KNEE)


def reach(groups: Sequence[Samples]) -> float:
    """A round v beyond every sample."""
    return np.floor(2 * max(_coordinate(g.luminosity_distance.max()) for g in groups) + 1) / 2


def anchors(top: float) -> np.ndarray:
    return KNEE * np.expm1(top * (chebyshev(ANCHORS)[0] + 1) / 2)


def by_distance(samples: Samples) -> Samples:
    return samples.take(np.argsort(samples.luminosity_distance))


def stack(groups: Sequence[np.ndarray], width: int, fill: float | None = None) -> np.ndarray:
    """[G, R, width], each group padded with `fill` or its last value."""
    size = -(-max(map(len, groups)) // width) * width
    table = np.empty((len(groups), size))
    for row, group in zip(table, groups, strict=True):
        row[: len(group)] = group
        row[len(group) :] = group[-1] if fill is None else fill
    return table.reshape(len(groups), -1, width)


def block(
    groups: Sequence[Samples],
    generated: Sequence[float],
    top: float,
    width: int,
    square: Sequence[np.ndarray] | None = None,
) -> Block:
    """Lay out groups that are sorted by distance.

    Merged samples, which come with `square`, get a coarse table whose shape does not depend on
    them, so that merging again does not compile again.
    """
    v = stack([_coordinate(g.luminosity_distance) for g in groups], width)
    step = 1 / 8 if square is None else top / 6
    ends = np.stack([np.floor(v.min(-1) / step), np.floor(v.max(-1) / step) + 1], axis=-1)
    if square is None:
        table, interval = np.unique(ends.reshape(-1, 2), axis=0, return_inverse=True)
        count = min(int(4 + 4 * step * np.diff(table).max()), ANCHORS)
        table = np.resize(table, (-(-len(table) // 16) * 16, 2))  # similar data compile once
    else:
        table, count = np.column_stack(np.triu_indices(7, 1)), 8
        interval = (ends[..., None, :] == table).all(-1).argmax(-1)
    interval = interval.reshape(v.shape[:2])
    middle, half = step * table.mean(-1, keepdims=True), step * np.diff(table) / 2
    nodes = 2 * (middle + half * chebyshev(count)[0]) / top - 1
    basis = chebvander(chebyshev(ANCHORS)[0], ANCHORS - 1)

    log_weights = [2 * np.log(g.luminosity_distance) - np.log(g.prior) for g in groups]
    log_weight = stack(log_weights, width, -np.inf)
    scale = log_weight.max((1, 2))
    return jax.device_put(
        Block(
            mass_1=np.float32(stack([g.mass_1 for g in groups], width)),
            mass_ratio=np.float32(stack([g.mass_ratio for g in groups], width)),
            position=np.float32((v - middle[interval]) / half[interval]),
            log_weight=np.float32(log_weight - scale[:, None, None]),
            square=None if square is None else np.float32(stack(square, width)),
            interval=np.int32(interval),
            interpolation=chebvander(nodes, ANCHORS - 1) @ np.linalg.inv(basis),
            log_scale=scale,
            generated=np.array(generated, float),
        )
    )
