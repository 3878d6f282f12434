"""A cheap stand-in for the likelihood, made by merging nearby samples into cells.

Pilot points say which samples matter and where populations differ. Cells are split until they are
small there, and each becomes two points that keep its centroid, weight and squared weight. Weights
are set so that the pilots' average population is summed exactly: only departures from that
average are approximated.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from . import layout
from .catalog import Samples, pooled
from .layout import Block, Layout
from .likelihood import Likelihood, log_weights
from .numerics import least
from .population import Population

SCALES = np.array([[0.02], [0.05], [0.4]])  # differences in ln m1, q and ln dL that count alike
GRAIN = np.array([[0.6], [1.0], [0.7]])  # the finest cells, in those scales
INJECTION_ROWS = 128
HEADROOM = 1.5


@partial(jax.jit, static_argnames="population")
def pilot_shares(
    population: Population, block: Block, anchors: Array, pilots: Array, totals: Any
) -> tuple[Array, Array, Array]:
    """Mean and spread over pilots of each sample's share of its group, and for each pilot and
    group, ln of the total."""

    def add(sums: tuple[Array, Array], step: tuple[Array, Array]) -> tuple[tuple, Array]:
        p, total = population.params(step[0]), step[1]
        log_w = log_weights(population, block, anchors, p)
        log_w = jax.lax.optimization_barrier(jnp.where(log_w < jnp.inf, log_w, -jnp.inf))
        if total is None:
            total = jax.nn.logsumexp(log_w, axis=(1, 2))
        log_share = log_w - jnp.maximum(total, -1e30)[:, None, None].astype(log_w.dtype)
        share = jnp.exp(least(log_share, 0))
        return (sums[0] + share, sums[1] + share**2), total

    zero = jnp.zeros_like(block.position)
    (first, second), totals = jax.lax.scan(add, (zero, zero), (pilots, totals))
    mean = first / len(pilots)
    return mean, jnp.sqrt(jnp.maximum(second / len(pilots) - mean**2, 0)), totals


def _split(x: np.ndarray, weight: np.ndarray, cell: np.ndarray, quota: int) -> np.ndarray:
    """Split groups `cell` into at most `quota` cells each, widest and weightiest first."""
    owner = np.arange(cell.max() + 1)
    moments = [weight, *(weight * x), *(weight * x**2)]
    sums = np.array([np.bincount(cell, moment) for moment in moments])
    while True:
        mean = sums[1:4] / sums[0]
        spread = sums[4:] - sums[1:4] * mean
        score = np.where(spread.max(0) > 1e-9 * sums[0], spread.sum(0), 0)
        order = np.lexsort((-score, owner))
        count = np.bincount(owner)
        rank = np.arange(len(owner)) - (count.cumsum() - count)[owner[order]]
        chosen = order[rank < np.minimum(count // 2 + 1, quota - count)[owner[order]]]
        chosen = chosen[score[chosen] > 0]
        if not len(chosen):
            return cell
        axis = spread[:, chosen].argmax(0)
        slot = np.full(len(owner), -1)
        slot[chosen] = np.arange(len(chosen))
        rows = np.flatnonzero(slot[cell] >= 0)
        old = slot[cell[rows]]
        side = x[axis[old], rows] > mean[axis, chosen][old]
        cell[rows[side]] = len(owner) + old[side]
        # Both halves are summed afresh: a difference would lose the lighter one to rounding.
        halves = np.array([np.bincount(2 * old + side, m[rows], 2 * len(chosen)) for m in moments])
        sums[:, chosen] = halves[:, ::2]
        sums, owner = np.hstack([sums, halves[:, 1::2]]), np.append(owner, owner[chosen])


def _partition(
    x: np.ndarray, weight: np.ndarray, group: np.ndarray, quota: int, grain: np.ndarray
) -> np.ndarray:
    """Each sample's cell. Samples are first pooled on a fine grid, which leaves fewer to split."""
    place = np.vstack([group, (x - x.min(1, keepdims=True)) / grain]).astype(int)
    _, pool = np.unique(np.ravel_multi_index(tuple(place), place.max(1) + 1), return_inverse=True)
    total = np.bincount(pool, weight)
    owner, *centre = (np.bincount(pool, weight * column) / total for column in (group, *x))
    return _split(np.array(centre), total, np.rint(owner).astype(int), quota)[pool]


def _pairs(x: np.ndarray, weight: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """[3, 2 x cells]: for each cell, two points on opposite sides of its centroid.

    Their direction is random, so that on average they have the cell's covariance. Centroids alone
    would narrow every event alike, an error that adds up over the catalog.
    """
    weight = weight / np.bincount(cell, weight)[cell]
    centre = np.array([np.bincount(cell, weight * column) for column in x])
    x = x - centre[:, cell]
    covariance = np.empty((centre.shape[1], 3, 3))
    for i, j in zip(*np.tril_indices(3), strict=True):
        covariance[:, i, j] = covariance[:, j, i] = np.bincount(cell, weight * x[i] * x[j])
    root = np.linalg.cholesky(covariance + 1e-14 * np.eye(3))
    offset = np.einsum("cij,jc->ic", root, np.random.default_rng(0).choice([-1, 1], centre.shape))
    return np.hstack([centre + offset, centre - offset])


def _cells(
    exact: Likelihood,
    groups: list[Samples],
    generated: np.ndarray,
    shares: tuple[np.ndarray, np.ndarray],
    pilots: np.ndarray,
    shape: tuple[int, int],
    flat_share: float,
) -> tuple[Block, np.ndarray, np.ndarray]:
    """Groups merged into (rows, width) points each, weighted as under a flat population.

    With them come the share of its group that each point should have, and the flat part of that.
    """
    population, (mean, spread), (rows, width) = exact.population, shares, shape
    sizes = np.array([group.size for group in groups])
    group = np.repeat(np.arange(len(groups)), sizes)
    samples = pooled(groups)
    flat = flat_share / sizes[group]
    weight = mean + flat

    middle = population.fixed | dict(zip(population.free, np.median(pilots, axis=0), strict=True))
    x = np.array([np.log(samples.mass_1), samples.mass_ratio, np.log(samples.luminosity_distance)])
    source = np.array([x[0] - np.log1p(samples.redshift(middle["H0"], middle["Om0"])), *x[1:]])
    source[0] *= np.sqrt(width / 32)  # what defeats a coarse merge is narrow features in mass
    need = spread + 0.1 * (mean + 1 / sizes[group])
    cell = _partition(source / SCALES, need, group, rows * width // 2, GRAIN * np.cbrt(32 / width))

    def halves(column: np.ndarray) -> np.ndarray:
        return np.tile(np.bincount(cell, column) / 2, 2)

    points = np.clip(_pairs(x, weight, cell).T, x.min(1), x.max(1)).T
    m1, q, distance = np.exp(points[0]), points[1], np.exp(points[2])
    # At this prior, a pair has the weight of its cell's samples under a flat population.
    prior = distance**2 / halves(samples.luminosity_distance**2 / samples.prior)
    wanted = halves(weight)
    square = halves(weight**2) / wanted**2
    owner = np.rint(halves(weight * group) / wanted)
    order = np.lexsort((distance, owner))
    members = np.split(order, np.flatnonzero(np.diff(owner[order])) + 1)
    merged = layout.block(
        [Samples(m1, q, distance, prior).take(each) for each in members],
        generated.tolist(),
        exact.top,
        width,
        [square[each] for each in members],
    )
    return merged, wanted[order], halves(flat)[order]


def _merge_block(
    exact: Likelihood,
    block: Block,
    groups: list[Samples],
    pilots: np.ndarray,
    shape: tuple[int, int],
    flat_share: float,
) -> tuple[Block, np.ndarray]:
    """The merged block, and each group's unmerged ln(mean w) under each pilot."""
    measure = partial(pilot_shares, exact.population, anchors=exact.data.anchors, pilots=pilots)
    mean, spread, totals = jax.device_get(measure(block, totals=None))
    real, generated = np.isfinite(block.log_weight), np.asarray(block.generated)
    merged, wanted, flat = _cells(
        exact, groups, generated, (mean[real], spread[real]), pilots, shape, flat_share
    )
    totals = totals + np.asarray(block.log_scale)
    got = np.asarray(measure(merged, totals=totals - np.asarray(merged.log_scale))[0])
    log_weight = np.array(merged.log_weight)
    real = np.isfinite(log_weight)
    log_weight[real] += np.log(wanted / (got[real] + flat))
    return merged._replace(log_weight=jnp.asarray(log_weight)), totals - np.log(generated)


def merge(exact: Likelihood, pilots: np.ndarray, points: int, flat_share: float) -> Likelihood:
    """The likelihood on so many points an event, placed for parameters like `pilots` [n, free].

    `flat_share` of each group's weight is spread over all its samples, for those the pilots miss.
    """
    data = exact.data
    events, log_mean = _merge_block(
        exact, data.events, exact.events, pilots, (1, points), flat_share
    )
    injections, log_selection = _merge_block(
        exact, data.injections, [exact.injections], pilots, (INJECTION_ROWS, points), flat_share
    )
    # A spike narrower than the cells can hit an event's point and miss every injection's. No
    # event may therefore gain much more than it does under any pilot.
    terms = np.where(np.isfinite(log_mean + log_selection), log_mean - log_selection, -np.inf)
    ceiling = np.where(np.isfinite(terms).any(0), terms.max(0) + HEADROOM, np.inf)
    merged = Layout(events, injections, data.anchors, jnp.asarray(ceiling))
    return Likelihood(exact.population, exact.catalog, exact.cuts.looser(), merged)
