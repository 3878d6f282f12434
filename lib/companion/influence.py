"""What single events do to a fit, and how well it predicts them."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from jax import Array
from scipy.special import logsumexp, softmax
from scipy.stats import genpareto

from splinesiren.layout import Block
from splinesiren.likelihood import Likelihood, log_weights, sums

RELIABLE = 0.7  # the largest Pareto k at which reweighting can be trusted


def event_terms(likelihood: Likelihood, points: np.ndarray) -> np.ndarray:
    """[points, events]: each event's part of lnL, which is its log-density among detections."""
    population, data = likelihood.population, likelihood.data

    def terms(blocks: tuple[Block, Block], values: Array) -> Array:
        p = population.params(values)
        events, selection = (sums(population, block, data.anchors, p)[0] for block in blocks)
        return events - selection

    every = jax.jit(lambda blocks: jax.lax.map(partial(terms, blocks), points))
    return np.asarray(every(data[:2]))


class LeftOut(NamedTuple):
    weights: np.ndarray
    """Of the posterior samples, for the catalog without the event."""
    log_predictive: float
    pareto_k: float


def leave_out(terms: np.ndarray) -> LeftOut:
    """Pareto-smoothed reweighting (Vehtari, Gelman & Gabry 2017), from one event's terms."""
    w, order = softmax(-terms), np.argsort(-terms)
    count = int(min(0.2 * len(w), 3 * np.sqrt(len(w))))
    tail, start = order[-count:], w[order[-count - 1]]
    excess = (w[tail] - start) / w[tail].mean()
    k, _, scale = genpareto.fit(excess[excess > 0], 0.3, floc=0, scale=excess.mean())
    smooth = genpareto.ppf((np.arange(count) + 0.5) / count, k, 0, scale * w[tail].mean())
    w[tail] = np.minimum(start + smooth, w.max())
    w /= w.sum()
    return LeftOut(w, float(logsumexp(terms, b=w)), float(k))


def replicas(
    likelihood: Likelihood, points: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """[points, 2, events] twice: (M1, dL) of the catalog, and of one that each point predicts.

    The first takes one sample of each event and the second found injections, by population weight.
    """
    population, data = likelihood.population, likelihood.data
    weigh = jax.jit(lambda b, x: log_weights(population, b, data.anchors, population.params(x)))
    count, found = len(likelihood.events), []
    for point in points:
        for block, groups, size in (
            (data.events, likelihood.events, 1),
            (data.injections, [likelihood.injections], count),
        ):
            rows = softmax(np.float64(weigh(block, point)).reshape(len(groups), -1), axis=1)
            drawn = [
                x.take(rng.choice(len(w), size, p=w)) for x, w in zip(groups, rows, strict=True)
            ]
            found.append(np.hstack([(x.mass_1, x.luminosity_distance) for x in drawn]))
    return np.array(found[::2]), np.array(found[1::2])
