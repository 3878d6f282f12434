"""How strong a catalog's peaks and dips are: a statistic that is quick enough for many mocks.

The 10-spline on log knots is fitted by penalised maximum likelihood, at fixed cosmology, rate and
mass ratio. The contrast at m is ln p(m) less the mean of ln p at m / 1.3 and 1.3 m.
"""

from itertools import product

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import minimize

from splinesiren.catalog import Samples, pooled
from splinesiren.cosmology import PLANCK, log_volume
from splinesiren.population import Params, Population

EDGES = np.geomspace(2, 220, 241)
MASSES = np.sqrt(EDGES[1:] * EDGES[:-1])
ENDS = list(product((3, 4, 5, 6, 7), (100, 125, 160, 200)))
SPLINES, STEP, SIDE = 10, 5.0, 1.3  # STEP is the penalty's scale for neighbouring coefficients


def response(groups: list[Samples], population: Population, p: Params) -> np.ndarray:
    """[groups, MASSES]: the weight of each group in each bin, for a flat mass spectrum."""
    x = pooled(groups)
    z, distance = x.redshift(), x.luminosity_distance
    w = np.exp(log_volume(distance, np.log1p(z), **PLANCK)) * distance**2 / x.prior
    w *= population.rate_evolution(z, p) * population.ratio_density(x.mass_ratio, p)
    group = np.repeat(np.arange(len(groups)), [each.size for each in groups])
    bins = np.arange(len(groups) + 1), EDGES
    return np.histogram2d(group, x.mass_1 / (1 + z), bins, weights=np.asarray(w))[0]


def _basis(low: float, high: float) -> np.ndarray:
    knots = np.pad(np.geomspace(low, high, SPLINES + 1), 2, mode="edge")
    return BSpline.design_matrix(MASSES.clip(low, high), knots, 2).toarray()[:, 1:-1]


def best_fit(events: np.ndarray, selection: np.ndarray) -> np.ndarray:
    """ln p at `MASSES`, up to a constant, from the responses of the events and the injections."""
    rows = np.vstack([events, selection])
    rows, counts = rows / rows.max(1, keepdims=True), np.append(np.ones(len(events)), -len(events))
    steps = np.diff(np.eye(SPLINES), axis=0) / STEP

    def loss(c: np.ndarray, basis: np.ndarray, inside: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = basis @ c
        density = inside * np.exp(log_p - log_p.max())
        sums, rough = rows @ density + 1e-100, steps @ c
        slope = (counts / sums) @ rows * density @ basis
        return rough @ rough / 2 - counts @ np.log(sums), rough @ steps - slope

    fits = []
    for low, high in ENDS:
        basis, inside = _basis(low, high), (low < MASSES) & (high > MASSES)
        start, bounds = np.linspace(15, 5, SPLINES), [(-70, 150)] * SPLINES
        found = minimize(loss, start, (basis, inside), jac=True, bounds=bounds)
        fits.append((found.fun, basis @ found.x))
    return min(fits, key=lambda fit: fit[0])[1]


def contrast(log_p: np.ndarray, masses: np.ndarray) -> np.ndarray:
    below, at, above = (np.interp(masses * x, MASSES, log_p) for x in (1 / SIDE, 1, SIDE))
    return at - (below + above) / 2
