"""The coordinates in which parameters are sampled. They leave the prior unchanged.

A parameter's coordinate is the probit of its prior quantile, which removes the prior's edges.
Parameters on a ridge keep a linear scale instead, since a probit would bend the ridge.
"""

from functools import cached_property
from typing import Any

import jax
import numpy as np
from scipy.special import ndtr, ndtri

from .errors import InputError
from .population import Population
from .priors import Uniform

HALF_WIDTH = 3**0.5  # of a linear coordinate, for unit variance
BATCH = 512


class Space:
    def __init__(self, population: Population) -> None:
        self.population = population
        self.names, self.size = population.free, len(population.free)
        if not self.size:
            raise InputError("every parameter is fixed, so there is nothing to fit")
        self.priors: list[Any] = [population.priors[name] for name in self.names]
        uniform = [name for name in self.names if isinstance(population.priors[name], Uniform)]
        ridge = [name for model in population.models for name in model.ridge if name in uniform]
        self.linear = np.isin(self.names, ridge)
        self._valid = jax.jit(jax.vmap(lambda x: population.valid(population.params(x))))
        self._bins = {
            self.names.index(name): count
            for model in population.models
            for name, count in model.modes.items()
            if name in uniform
        }
        self.cells = int(np.prod([*self._bins.values()]))

    def coordinates(self, shares: np.ndarray) -> np.ndarray:
        """Coordinates [n, D] at quantiles [n, D] of the priors."""
        return np.where(self.linear, (2 * shares - 1) * HALF_WIDTH, ndtri(shares))

    def shares(self, u: np.ndarray) -> np.ndarray:
        return np.where(self.linear, (u / HALF_WIDTH + 1) / 2, ndtr(u)).clip(1e-12, 1 - 1e-12)

    def values(self, u: np.ndarray) -> np.ndarray:
        """Parameter values [n, D] at coordinates [n, D]."""
        columns = zip(self.priors, self.shares(u).T, strict=True)
        return np.column_stack([prior.quantile(share) for prior, share in columns])

    def log_prior(self, u: np.ndarray) -> np.ndarray:
        """The density of coordinates [n, D], before renormalising to the valid points."""
        flat = np.where(np.abs(u) < HALF_WIDTH, -np.log(2 * HALF_WIDTH), -np.inf)
        density = np.where(self.linear, flat, -(u**2 + np.log(2 * np.pi)) / 2).sum(-1)
        batches = np.resize(self.values(u), (-(-len(u) // BATCH), BATCH, self.size))
        valid = np.concatenate([self._valid(batch) for batch in batches])
        return np.where(valid[: len(u)], density, -np.inf)

    def _valid_draws(self, rng: np.random.Generator) -> np.ndarray:
        u = self.coordinates(rng.random((2**14, self.size)))
        return u[np.isfinite(self.log_prior(u))]

    @cached_property
    def log_valid_share(self) -> float:
        """ln of the share of the priors' box that is valid, to 0.01."""
        rng, found, batches = np.random.default_rng(0), 0, 0
        while found < 10_000:
            found, batches = found + len(self._valid_draws(rng)), batches + 1
            if found < 4 * batches - 20:
                raise InputError("the priors allow almost no valid point: is mmin below mmax?")
        return float(np.log(found / batches / 2**14))

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Coordinates [count, D] from the prior."""
        batches = int(2 * count * np.exp(-self.log_valid_share) / 2**14) + 1
        return np.concatenate([self._valid_draws(rng) for _ in range(batches)])[:count]

    def draw_smooth(self, rng: np.random.Generator, count: int, step: float) -> np.ndarray:
        """Like `draw`, but the ridge is a random walk, reflected at the edges of its priors."""
        u = self.draw(rng, count)
        shares, level = self.shares(u), None
        for i in np.flatnonzero(self.linear):
            prior = self.priors[i]
            if level is not None:
                share = (rng.normal(level, step) - prior.low) / (prior.high - prior.low)
                shares[:, i] = np.abs((share + 1) % 2 - 1)
            level = prior.quantile(shares[:, i])
        return np.where(self.linear, self.coordinates(shares), u)

    def roughness(self, u: np.ndarray) -> np.ndarray:
        """Half the sum of squared steps along the ridge."""
        return (np.diff(self.values(u)[:, self.linear]) ** 2).sum(1) / 2

    def cell(self, u: np.ndarray) -> np.ndarray:
        """Each point's place in the grid that tells modes apart; geometric where it can be."""
        cell = np.zeros(len(u), int)
        for i, count in self._bins.items():
            prior = self.priors[i]
            edges = (np.geomspace if prior.low > 0 else np.linspace)(
                prior.low, prior.high, count + 1
            )
            cell = cell * count + np.searchsorted(edges[1:-1], prior.quantile(ndtr(u[:, i])))
        return cell
