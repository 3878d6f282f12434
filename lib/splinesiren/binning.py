"""A cheap stand-in for the likelihood, made by spreading the samples over a `Grid`."""

from functools import partial
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .catalog import Samples, pooled
from .grid import DEPTH, RATIOS, Binned, Grid, log_distance_factor, log_ratio
from .layout import KNEE
from .likelihood import Likelihood
from .population import Population

BINS, SLICES, DEGREE = 112, 6, 2
MASSES = np.geomspace(0.5, 1000, 400)
FLAT_RATIO = 0.005  # added to the reference p(q), so that no other p(q) exceeds it by much


@partial(jax.jit, static_argnames="population")
def _factors(population: Population, distance: Array, pilots: Array) -> tuple[Array, ...]:
    def one(values: Array) -> tuple[Array, ...]:
        p = population.params(values)
        mass = population.mass.log_density(jnp.asarray(MASSES), jnp.zeros(len(MASSES)), p)
        far = log_distance_factor(population, distance, p)
        return *far, log_ratio(population, p), mass, population.independent(p)

    return jax.vmap(one)(pilots)


def can_bin(exact: Likelihood, pilots: np.ndarray) -> bool:
    """Whether m1 is independent of z and q, its edges are known, and events spread over bins."""
    if not exact.population.mass.edges or min(x.size for x in exact.events) < 100:
        return False
    return bool(_factors(exact.population, _distances(exact), pilots)[-1].all())


def _distances(exact: Likelihood) -> np.ndarray:
    return KNEE * np.expm1(np.linspace(1e-4, exact.top, 512))


def _typical(log_f: np.ndarray, floor: float) -> np.ndarray:
    """ln of `floor` plus the mean of functions [n, places], each scaled to a largest value of 1."""
    return np.log(np.nan_to_num(np.exp(log_f - log_f.max(1, keepdims=True))).mean(0) + floor)


class _Reference:
    """The pilots' average population, and where it puts the bins and slices."""

    def __init__(self, exact: Likelihood, pilots: np.ndarray, bins: int, slices: int) -> None:
        self.distance = _distances(exact)
        log1pz, factor, ratio, mass, _ = jax.device_get(
            _factors(exact.population, self.distance, pilots)
        )
        self.log1pz, factor = np.median(log1pz, axis=0), np.median(factor, axis=0)
        self.factor = np.maximum(factor - factor.max(), -DEPTH)
        self.ratio, self.mass = _typical(ratio, FLAT_RATIO), _typical(mass, 1e-10)

        ends = [np.quantile(self._place(x)[1], [0.005, 0.995]) for x in exact.events]
        log1pz, log_m1, _, share = self.weigh(exact.injections)
        self.middle = (np.max(ends) + np.min(ends)) / 2
        # The injections get twice the bins, and must reach wherever a spectrum could hide weight.
        self.step = max(np.ptp(ends), self.middle - log_m1.min()) / (bins - 1)
        far = log1pz[np.searchsorted(share.cumsum(), 0.997 * share.sum())]
        self.slices = np.maximum(far * np.linspace(0, 1, slices) ** 1.4, self.log1pz[0])

    def _place(self, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
        log1pz = np.interp(samples.luminosity_distance, self.distance, self.log1pz)
        return log1pz, np.log(samples.mass_1) - log1pz

    def weigh(self, samples: Samples) -> tuple[np.ndarray, ...]:
        """ln(1+z), ln m1, and the weights under a flat spectrum and under the pilots'."""
        log1pz, log_m1 = self._place(samples)
        log_w = np.interp(log1pz, self.log1pz, self.factor)
        log_w += np.interp(samples.mass_ratio, RATIOS, self.ratio)
        w = np.exp(log_w) * samples.luminosity_distance**2 / samples.prior
        return log1pz, log_m1, w, w * np.exp(np.interp(log_m1, np.log(MASSES), self.mass))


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


def _spread(
    groups: list[Samples], generated: Array, reference: _Reference, bins: int, degree: int
) -> Binned:
    samples = pooled(groups)
    group, q = np.repeat(np.arange(len(groups)), [x.size for x in groups]), samples.mass_ratio
    log1pz, log_m1, w, share = reference.weigh(samples)
    total, place = np.bincount(group, w), (log_m1 - reference.middle) / reference.step + bins / 2
    share /= total[group]  # an event's prior may have any scale, and this is squared
    w *= ((place > -1) & (place < bins)) / total[group]

    # Functions of q are fitted, group by group, by its powers less their means.
    weight, powers = _histogram(q, share, group), RATIOS ** np.arange(degree + 1)[:, None]
    means, root = weight @ powers.T, np.sqrt(weight)[:, None]
    means[:, 0] = 0
    fit = np.linalg.pinv((powers - means[..., None]) * root, 1e-6).mT * root

    slices = len(reference.slices)
    columns = [*(w * (q**k - means[group, k]) for k in range(degree + 1)), w**2]
    cells = np.zeros((len(columns), slices * bins * len(groups)))
    across = np.interp(log1pz, reference.slices, np.arange(slices))
    for (j, a), (i, b) in product(_neighbours(across, slices), _neighbours(place, bins)):
        cell, part = (j * bins + i) * len(groups) + group, a * b
        cells += [np.bincount(cell, part * column, cells.shape[1]) for column in columns]
    *first, second = cells.astype("f4").reshape(len(columns), -1, len(groups))
    regression, average = fit.T.reshape(len(RATIOS), -1), _histogram(q, share**2, group).T
    log_scale = np.log(total / np.asarray(generated))
    return Binned(
        np.hstack(first), second, np.float32(regression), np.float32(average), log_scale, generated
    )


def binned(exact: Likelihood, pilots: np.ndarray, points: int) -> Likelihood:
    """The likelihood on a grid as fine as so many points an event, for parameters like `pilots`."""
    scale, data = (points / 32) ** 0.5, exact.data
    bins = 8 * round(BINS * scale / 8)
    reference = _Reference(exact, pilots, bins, round(SLICES * scale))
    distance, factor = (
        np.interp(reference.slices, reference.log1pz, x)
        for x in (reference.distance, reference.factor)
    )
    grid = Grid(
        _spread(exact.events, data.events.generated, reference, bins, DEGREE),
        _spread([exact.injections], data.injections.generated, reference, 2 * bins, 2 * DEGREE),
        distance,
        reference.slices,
        factor,
        np.float32(reference.ratio),
        reference.middle,
        reference.step,
    )
    # An event's effective size rests on its few best samples, which no grid follows.
    cuts = exact.cuts.looser(event=1.7)
    return Likelihood(exact.population, exact.catalog, cuts, jax.device_put(grid))
