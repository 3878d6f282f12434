"""A cheap stand-in for the likelihood, made by spreading the samples over a `Grid`."""

from functools import partial
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import logsumexp

from .catalog import Samples, pooled
from .grid import DEPTH, RATIOS, Binned, Grid, log_distance_factor, log_ratio
from .layout import KNEE
from .likelihood import Likelihood, pilot_shares
from .population import Population

BINS, SLICES, POLYNOMIALS = 112, 6, 3


@partial(jax.jit, static_argnames="population")
def _factors(population: Population, distance: Array, pilots: Array) -> tuple[Array, ...]:
    def one(values: Array) -> tuple[Array, ...]:
        p = population.params(values)
        return *log_distance_factor(population, distance, p), log_ratio(population, p)

    return jax.vmap(one)(pilots)


@partial(jax.jit, static_argnames="population")
def _separable(population: Population, values: Array) -> Array:
    p, m1 = population.params(values), jnp.geomspace(1, 500, 64)
    masses = (population.mass.log_density(m1, jnp.full_like(m1, z), p) for z in (0, 1))
    ratios = (log_ratio(population, p, mass) for mass in (10, 40))
    return jnp.allclose(*masses) & jnp.allclose(*ratios)


def can_bin(exact: Likelihood, pilots: np.ndarray) -> bool:
    """Whether m1 is independent of z and q, its edges are known, and events spread over bins."""
    population, spread = exact.population, min(x.size for x in exact.events) >= 100
    return bool(population.mass.edges) and spread and all(_separable(population, x) for x in pilots)


def _typical(log_f: np.ndarray) -> np.ndarray:
    """ln of the mean of functions [n, places], each scaled to a largest value of 1."""
    return logsumexp(np.maximum(log_f - log_f.max(1, keepdims=True), -DEPTH), axis=0)


def _neighbours(place: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The two nodes around each place, and their shares in a linear interpolation."""
    place = place.clip(0, count - 1 - 1e-9)
    node = place.astype(int)
    return [(node, node + 1 - place), (node + 1, place - node)]


def _histogram(q: np.ndarray, weight: np.ndarray, group: np.ndarray) -> np.ndarray:
    """[G, RATIOS]: each group's distribution of q."""
    shape = group.max() + 1, len(RATIOS)
    near = _neighbours((q - RATIOS[0]) / (RATIOS[1] - RATIOS[0]), len(RATIOS))
    sums = sum(np.bincount(group * shape[1] + i, weight * f, np.prod(shape)) for i, f in near)
    return np.reshape(sums, shape) / np.bincount(group, weight)[:, None]


def _polynomials(q: np.ndarray, share: np.ndarray, group: np.ndarray, count: int) -> tuple:
    """[K, samples]: powers of q, less their means in each group. With them comes the matrix from
    a function's values at `RATIOS` to its least-squares fit by those powers, group by group."""
    weight, powers = _histogram(q, share, group), np.arange(count)[:, None]
    means, root = weight @ (RATIOS**powers).T * (powers.T > 0), np.sqrt(weight)[:, None]
    fit = np.linalg.pinv((RATIOS**powers - means[..., None]) * root, 1e-6).mT * root
    return q**powers - means[group].T, fit.T.reshape(len(RATIOS), -1)


def binned(exact: Likelihood, pilots: np.ndarray, points: int) -> Likelihood:
    """The likelihood on a grid as fine as so many points an event, for parameters like `pilots`."""
    scale = (points / 32) ** 0.5
    bins, slices = 8 * round(BINS * scale / 8), round(SLICES * scale)
    population, data = exact.population, exact.data
    distance = KNEE * np.expm1(np.linspace(1e-4, exact.top, 512))
    log1pz, factor, ratio = jax.device_get(_factors(population, distance, pilots))
    log1pz, factor, ratio = np.median(log1pz, axis=0), _typical(factor), _typical(ratio)

    def redshift(samples: Samples) -> np.ndarray:
        return np.interp(samples.luminosity_distance, distance, log1pz)

    ends = [np.quantile(np.log(x.mass_1) - redshift(x), [0.005, 0.995]) for x in exact.events]
    middle = (np.max(ends) + np.min(ends)) / 2
    # The injections get twice the bins, and must reach wherever a spectrum could hide its weight.
    lightest = np.min(np.log(exact.injections.mass_1) - redshift(exact.injections))
    step = max(np.ptp(ends), middle - lightest) / (bins - 1)
    shares = [
        np.asarray(pilot_shares(population, block, data.anchors, pilots, None)[0], float)[
            np.isfinite(block.log_weight)
        ]
        for block in (data.events, data.injections)
    ]
    far = np.searchsorted(shares[1].cumsum(), 0.997 * shares[1].sum())
    nodes = redshift(exact.injections.take(far)) * np.linspace(0, 1, slices) ** 1.4
    nodes[0] = log1pz[0]

    def spread(
        groups: list[Samples], share: np.ndarray, generated: Array, bins: int, count: int
    ) -> Binned:
        samples, sizes = pooled(groups), np.array([x.size for x in groups])
        group, u = np.repeat(np.arange(len(groups)), sizes), redshift(samples)
        w = np.exp(np.interp(u, log1pz, factor) + np.interp(samples.mass_ratio, RATIOS, ratio))
        w *= samples.luminosity_distance**2 / samples.prior
        total = np.bincount(group, w)
        place = (np.log(samples.mass_1) - u - middle) / step + bins / 2
        w *= ((place > -1) & (place < bins)) / total[group]
        share = share + 0.003 * w
        basis, fit = _polynomials(samples.mass_ratio, share, group, count)
        average = _histogram(samples.mass_ratio, share**2, group).T
        columns, shape = [*(w * basis), w**2], (slices * bins, len(groups))
        cells = np.zeros((len(columns), np.prod(shape)))
        for (j, a), (b, c) in product(
            _neighbours(np.interp(u, nodes, np.arange(slices)), slices), _neighbours(place, bins)
        ):
            cell, part = (j * bins + b) * len(groups) + group, a * c
            cells += [np.bincount(cell, part * column, cells.shape[1]) for column in columns]
        *first, second = np.float32(cells).reshape(-1, *shape)
        log_scale = np.log(total / np.asarray(generated))
        return Binned(
            np.hstack(first), second, *map(np.float32, (fit, average)), log_scale, generated
        )

    grid = Grid(
        spread(exact.events, shares[0], data.events.generated, bins, POLYNOMIALS),
        spread([exact.injections], shares[1], data.injections.generated, 2 * bins, 5),
        *(np.interp(nodes, log1pz, column) for column in (distance, log1pz, factor)),
        np.float32(ratio),
        middle,
        step,
    )
    return Likelihood(population, exact.catalog, exact.cuts.looser(1.7), jax.device_put(grid))
