"""Simulated detections from a population, with or without measurement error.

A noisy observation is the truth plus independent normal errors in (t, q, ln dL), where t stretches
ln chirp mass so that its error is 1. Whether a signal is found, and its posterior samples, depend
on that observation alone, as the likelihood assumes.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.special import ndtr, ndtri

from .catalog import Samples
from .cosmology import log_volume, luminosity_distance
from .densities import chirp_factor
from .errors import InputError
from .population import Params, Population
from .sensitivity import GWTC4_RUNS, LEAST_RATIO, MASS_RANGE, REACH, detect, midpoint

LOG_CHIRP = np.linspace(-6, 12, 3601)
DRAWS, MOST_BATCHES = 2**17, 2000


@dataclass(frozen=True, eq=False)
class Noise:
    chirp: np.ndarray
    """The error of ln chirp mass, at `LOG_CHIRP`."""
    ratio: float
    distance: float

    @classmethod
    def like(cls, events: Iterable[Samples]) -> "Noise":
        """Errors that give posteriors as wide as those of `events`."""
        x = [np.array([np.log(m1 * chirp_factor(q)), q, np.log(d)]) for m1, q, d, _ in events]
        centre, width = np.array([(each.mean(1), each.std(1)) for each in x]).transpose(1, 2, 0)
        groups = np.array_split(np.argsort(centre[0]), 8)
        knots = np.array([np.median([centre[0, g], np.log(width[0, g])], axis=1) for g in groups])
        # The ends of q's range narrow its posterior, to about this share of its error.
        ratio, distance = np.median(width[1]) / 0.68, np.median(width[2])
        return cls(np.exp(np.interp(LOG_CHIRP, *knots.T)), ratio, distance)

    def _stretched(self) -> np.ndarray:
        return cumulative_trapezoid(1 / self.chirp, LOG_CHIRP, initial=0)

    def observe(self, signals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """From true (M1, q, dL) [3, n] to observed (t, q, ln dL)."""
        m1, q, distance = signals
        t = np.interp(np.log(m1 * chirp_factor(q)), LOG_CHIRP, self._stretched())
        widths = [[1.0], [self.ratio], [self.distance]]
        return rng.normal([t, q, np.log(distance)], widths)

    def found(self, runs: Sequence[str], seen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Which observations are detections. The offset keeps the volume that errors would add."""
        chirp, q = np.exp(np.interp(seen[0], self._stretched(), LOG_CHIRP)), seen[1].clip(0.1, 1)
        m1 = np.clip(chirp / chirp_factor(q), *MASS_RANGE)
        return detect(runs, m1, q, np.exp(seen[2] + 1.5 * self.distance**2), rng)

    def detect(
        self,
        runs: Sequence[str],
        m1: np.ndarray,
        q: np.ndarray,
        distance: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """`sensitivity.detect` with errors, for drawing the matching injections."""
        return self.found(runs, self.observe(np.array([m1, q, distance]), rng), rng)

    def posterior(self, seen: np.ndarray, count: int, rng: np.random.Generator) -> Samples:
        """Samples for one observation, under a prior flat in t, q and dL^3."""
        log_chirp = np.interp(rng.normal(seen[0], 1, count), self._stretched(), LOG_CHIRP)
        ends = ndtr((np.array([0.01, 1]) - seen[1]) / self.ratio)
        q = np.minimum(seen[1] + self.ratio * ndtri(rng.uniform(ends[0], ends[1], count)), 1)
        distance = rng.lognormal(seen[2] + 3 * self.distance**2, self.distance, count)
        m1 = np.exp(log_chirp) / chirp_factor(q)
        return Samples(
            m1, q, distance, distance**2 / m1 / np.interp(log_chirp, LOG_CHIRP, self.chirp)
        )


def _quantiles(x: np.ndarray, density: Any, shares: np.ndarray) -> np.ndarray:
    total = cumulative_trapezoid(density, x, initial=0)
    return np.interp(shares * total[-1], total, x)


def detections(
    population: Population,
    truth: Params,
    count: int,
    rng: np.random.Generator,
    *,
    runs: Sequence[str] = GWTC4_RUNS,
    noise: Noise | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The true (M1, q, dL) [3, count] of detected mergers, and what was observed of them."""
    m1, q, z = (
        np.geomspace(1, 300, 6000),
        np.linspace(LEAST_RATIO, 1, 500),
        np.linspace(1e-4, 6, 3000),
    )
    masses, ratios = population.mass_density(m1, truth), population.ratio_density(q, truth)
    if not population.independent(truth):
        raise InputError("only populations with independent m1, q and z can be simulated")
    cosmology = truth["H0"], truth["Om0"]
    distances = np.asarray(luminosity_distance(np.log1p(z), *cosmology))
    volume = np.exp(log_volume(distances, np.log1p(z), *cosmology)) * distances**2
    rates = population.rate_evolution(z, truth) * volume * (1 + z) * np.gradient(distances, z)

    # Most mergers are far out of reach, so (m1, z) is drawn from the cells that are not.
    shares = (np.arange(200)[:, None] + [0, 0.5, 1]) / 200
    reach = midpoint("O4a", _quantiles(m1, masses, shares)[..., None] * (1 + z), np.ones(1))
    last = np.where(distances < 1.2 * REACH * reach.max(1), z, 0).max(1)
    cumulative = cumulative_trapezoid(rates, z, initial=0)
    kept = np.interp(last, z, cumulative)
    parts: list[np.ndarray] = []
    for _ in range(MOST_BATCHES):
        cell, (a, b, c) = rng.choice(len(kept), DRAWS, p=kept / kept.sum()), rng.random((3, DRAWS))
        redshift = np.interp(b * kept[cell], cumulative, z)
        mass = _quantiles(m1, masses, (cell + a) / len(kept)) * (1 + redshift)
        signals = np.array([mass, _quantiles(q, ratios, c), np.interp(redshift, z, distances)])
        inside = (mass < MASS_RANGE[1]) & (signals[2] < REACH * midpoint("O4a", *signals[:2]))
        seen = signals = signals[:, inside]
        if noise:
            seen = noise.observe(signals, rng)
        hits = (
            noise.found(runs, seen, rng) if noise else detect(runs, seen[0], seen[1], seen[2], rng)
        )
        parts.append(np.array([signals, seen])[..., hits])
        if sum(part.shape[-1] for part in parts) >= count:
            signals, seen = np.concatenate(parts, axis=-1)[..., :count]
            return signals, seen
    raise InputError(f"this population gives too few detections to simulate {count}")


def simulate(
    population: Population,
    truth: Params,
    count: int,
    rng: np.random.Generator,
    *,
    runs: Sequence[str] = GWTC4_RUNS,
    noise: Noise | None = None,
    samples: int = 3000,
) -> dict[str, Samples]:
    """`count` events. Without `noise`, each has its true values as its one sample."""
    seen = detections(population, truth, count, rng, runs=runs, noise=noise)[1]
    return {
        f"S{i:04d}": noise.posterior(x, samples, rng)
        if noise
        else Samples(*np.append(x, 1)[:, None])
        for i, x in enumerate(seen.T)
    }
