"""The population that a result describes, on grids: one row a posterior sample."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jax
import numpy as np

from .result import Result

MASSES = np.geomspace(2, 200, 400)
DRAWS = 1000


def _curves(result: Result, curve: Callable[..., Any], grid: np.ndarray, draws: int) -> np.ndarray:
    population = result.trusted().analysis.population
    points = result.points(draws)
    return np.asarray(jax.lax.map(lambda x: curve(grid, population.params(x)), points))


@lru_cache(32)
def _usual_spectrum(result: Result) -> np.ndarray:
    return _curves(result, result.analysis.population.mass_density, MASSES, DRAWS)


def mass_spectrum(result: Result, m1: np.ndarray = MASSES, draws: int = DRAWS) -> np.ndarray:
    """p(m1) at z = 0, per solar mass."""
    if m1 is MASSES and draws == DRAWS:
        return _usual_spectrum(result.trusted())
    return _curves(result, result.analysis.population.mass_density, m1, draws)


def merger_rate(result: Result, m1: np.ndarray = MASSES, draws: int = DRAWS) -> np.ndarray:
    """dR/dm1 at z = 0, per Gpc^3, year and solar mass."""
    return mass_spectrum(result, m1, draws) * result["local_rate"][result.rows(draws), None]


def mass_ratio(result: Result, q: np.ndarray, draws: int = DRAWS) -> np.ndarray:
    """p(q), at m1 = 30 Msun where it depends on the mass."""
    return _curves(result, result.analysis.population.ratio_density, q, draws)


def rate_evolution(result: Result, z: np.ndarray, draws: int = DRAWS) -> np.ndarray:
    """R(z), per Gpc^3 and year."""
    psi = _curves(result, result.analysis.population.rate_evolution, z, draws)
    return psi * result["local_rate"][result.rows(draws), None]
