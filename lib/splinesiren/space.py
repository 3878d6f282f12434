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


def _walls(prior: Any, count: int) -> np.ndarray:
    """The coordinates that cut a uniform prior into bins, which are geometric where they can be."""
    edges = (np.geomspace if prior.low > 0 else np.linspace)(prior.low, prior.high, count + 1)
    return ndtri((edges[1:-1] - prior.low) / (prior.high - prior.low))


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
        self._low, self._width = np.transpose(
            [(x.low, x.high - x.low) if isinstance(x, Uniform) else (0, 0) for x in self.priors]
        )
        self._log_height = -np.log(np.where(self.linear, 2 * HALF_WIDTH, (2 * np.pi) ** 0.5)).sum()
        self._walls = {
            self.names.index(name): _walls(population.priors[name], count)
            for model in population.models
            for name, count in model.modes.items()
            if name in uniform
        }
        self.slope = self.linear * 2 * HALF_WIDTH / np.maximum(self._width, 1e-300)
        """Of a linear coordinate in its parameter."""
        ends = [self.names.index(name) for name in ("mmin", "mmax") if name in uniform]
        self.ends = [i for i in ends if self._low[i] > 0]
        self.cells = int(np.prod([len(walls) + 1 for walls in self._walls.values()]))

    def coordinates(self, shares: np.ndarray) -> np.ndarray:
        """Coordinates [n, D] at quantiles [n, D] of the priors."""
        return np.where(self.linear, (2 * shares - 1) * HALF_WIDTH, ndtri(shares))

    def shares(self, u: np.ndarray) -> np.ndarray:
        shares = (u / HALF_WIDTH + 1) / 2
        shares[:, ~self.linear] = ndtr(u[:, ~self.linear])
        return shares.clip(1e-12, 1 - 1e-12)

    def values(self, u: np.ndarray) -> np.ndarray:
        """Parameter values [n, D] at coordinates [n, D]."""
        shares = self.shares(u)
        values = self._low + shares * self._width
        for i in np.flatnonzero(self._width == 0):
            values[:, i] = self.priors[i].quantile(shares[:, i])
        return values

    def log_prior(self, u: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        """The density of coordinates [n, D], before renormalising to the valid points."""
        inside = (np.abs(u[:, self.linear]) < HALF_WIDTH).all(1)
        density = self._log_height - (u[:, ~self.linear] ** 2).sum(1) / 2
        values = self.values(u) if values is None else values
        batches = np.resize(values, (-(-len(u) // BATCH), BATCH, self.size))
        valid = np.concatenate([np.asarray(self._valid(batch)) for batch in batches])
        return np.where(inside & valid[: len(u)], density, -np.inf)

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

    def draw_stiff(
        self, rng: np.random.Generator, count: int, step: float
    ) -> tuple[np.ndarray, float]:
        """Draws from the prior times exp(-roughness / step^2), and ln of that product's mass.

        The ridge's priors must be alike, and much wider than `step`.
        """
        low, slope = self._low[self.linear], self.slope[self.linear]
        rises = rng.normal(0, step, (20 * count, len(low)))
        rises[:, 0] = low[0] + 2 * HALF_WIDTH / slope[0] * rng.random(len(rises))
        walks = (rises.cumsum(1) - low) * slope - HALF_WIDTH
        inside = (np.abs(walks) < HALF_WIDTH).all(1)
        u = self.draw(rng, count)
        u[:, self.linear] = walks[inside][:count]
        steps = (2 * np.pi) ** 0.5 * step / self._width[self.linear][1:]
        return u, float(np.log(inside.mean()) + np.log(steps).sum())

    def log_ends(self, u: np.ndarray) -> np.ndarray:
        return np.log(self._low[self.ends] + self._width[self.ends] * ndtr(u[:, self.ends]))

    def stretch(self, u: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Coordinates with ln of the `ends` moved by `logs`, and ln of the Jacobian.

        That is -inf for a move out of the prior.
        """
        low, width, old = self._low[self.ends], self._width[self.ends], u[:, self.ends]
        share = (np.exp(self.log_ends(u) + logs.clip(-50, 50)) - low) / width
        new = u.copy()
        new[:, self.ends] = moved = ndtri(share.clip(1e-12, 1 - 1e-12))
        inside = ((share > 0) & (share < 1)).all(1)
        return new, np.where(inside, (logs + (moved**2 - old**2) / 2).sum(1), -np.inf)

    def roughness(self, u: np.ndarray) -> np.ndarray:
        """Half the sum of squared steps along the ridge."""
        return (np.diff(self.values(u)[:, self.linear]) ** 2).sum(1) / 2

    def cell(self, u: np.ndarray) -> np.ndarray:
        """Each point's place in the grid that tells modes apart."""
        cell = np.zeros(len(u), int)
        for i, walls in self._walls.items():
            cell = cell * (len(walls) + 1) + np.searchsorted(walls, u[:, i])
        return cell
