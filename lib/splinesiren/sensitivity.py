"""The detection probability of Lorenzo-Medina & Dent (arXiv:2408.13383), and injections from it.

    d_mid = D0 Mc^(5/6) [M^-L exp(-B M) + C exp(-ln^2(M/mu) / (2 sigma^2))]
            x exp[(1 - 4 eta)(a0 + a1 M + a2 M^2) + chi (c0 + c1 M + c2 ln M)]
    e_max = e0 [1 - b exp(-ln^2(M/mu_e) / (2 sigma_e^2))]
    p_det = e_max / (1 + x^2.05 exp[gamma (x - 1) + delta (x^2 - 1)]),      x = dL / d_mid

M and Mc are the detector-frame total and chirp masses, and chi is the effective spin.
"""

import tomllib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from .catalog import Injections, Samples
from .files import DATA

_COLUMNS = tomllib.loads((DATA / "sensitivity.toml").read_text())
FITS = {
    run: {key: column[i] for key, column in _COLUMNS.items()}
    for i, run in enumerate(_COLUMNS["runs"])
}
GWTC4_RUNS = ("O1", "O2", "O3", "O4a")

# The density from which injections are drawn; docs/data.md gives the reasons.
MASS_RANGE = (1.0, 600.0)
LEAST_RATIO = 0.02
REACH = 8.0  # in O4a's zero-spin d_mid
# Log-normals: share, median and width. The rest is log-uniform.
MASS_BUMPS = ((0.3, 12.3, 0.14), (0.15, 16.0, 0.45), (0.4, 55.0, 0.55))
FLAT_RATIO = 0.25  # the share that is uniform in q; the rest rises as q^2


def midpoint(run: str, m1: np.ndarray, q: np.ndarray, chi: Any = 0.0) -> np.ndarray:
    """d_mid in Mpc: the distance at which half as many signals are found as nearby."""
    f, total, eta = FITS[run], m1 * (1 + q), q / (1 + q) ** 2
    log_total = np.log(total)
    reach = np.exp(-f["L"] * log_total - f["B"] * total)
    reach += f["C"] * np.exp(-((log_total - np.log(f["mu"])) ** 2) / (2 * f["sigma"] ** 2))
    shape = (1 - 4 * eta) * (f["a0"] + total * (f["a1"] + total * f["a2"]))
    shape += chi * (f["c0"] + f["c1"] * total + f["c2"] * log_total)
    return f["D0"] * np.sqrt(eta) * reach * np.exp(shape + 5 / 6 * log_total)


def detection_probability(
    run: str, m1: np.ndarray, q: np.ndarray, distance: np.ndarray, chi: Any = 0.0
) -> np.ndarray:
    f, x = FITS[run], distance / midpoint(run, m1, q, chi)
    dip = np.exp(-(np.log(m1 * (1 + q) / f["mu_e"]) ** 2) / (2 * f["sigma_e"] ** 2))
    decline = 2.05 * np.log(x) + f["gamma"] * (x - 1) + f["delta"] * (x**2 - 1)
    return f["e0"] * (1 - f["b"] * dip) * expit(-decline)


def detect(
    runs: Sequence[str],
    m1: np.ndarray,
    q: np.ndarray,
    distance: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Which signals are found, each at a random time, with isotropic spins of uniform size."""
    years = np.array([FITS[run]["years"] for run in runs])
    when = rng.choice(len(runs), len(m1), p=years / years.sum())
    spins = rng.random((2, len(m1))) * rng.uniform(-1, 1, (2, len(m1)))
    chi = (spins[0] + q * spins[1]) / (1 + q)
    chance = np.empty(len(m1))
    for i, run in enumerate(runs):
        rows = np.flatnonzero(when == i)
        chance[rows] = detection_probability(run, m1[rows], q[rows], distance[rows], chi[rows])
    return rng.random(len(m1)) < chance


def _draw_density(m1: np.ndarray, q: np.ndarray, distance: np.ndarray) -> np.ndarray:
    mass = (1 - sum(bump[0] for bump in MASS_BUMPS)) / np.log(MASS_RANGE[1] / MASS_RANGE[0])
    for share, median, width in MASS_BUMPS:
        mass += (
            share * np.exp(-((np.log(m1 / median) / width) ** 2) / 2) / width / np.sqrt(2 * np.pi)
        )
    scale = midpoint("O4a", m1, q)
    ratio, x = FLAT_RATIO + (1 - FLAT_RATIO) * 3 * q**2, distance / scale
    return mass / m1 * ratio * x**4 * np.exp(-x) / 24 / scale


def draw_injections(
    found: int = 1_000_000,
    *,
    runs: Sequence[str] = GWTC4_RUNS,
    reach: float = REACH,
    seed: int = 0,
    detector: Callable[..., np.ndarray] = detect,
) -> Injections:
    """Draw signals until `found` are detected, out to `reach` times O4a's zero-spin d_mid."""
    rng, size = np.random.default_rng(seed), 2**16
    shares, medians, widths = np.array(MASS_BUMPS).T
    lightest, heaviest = np.log(MASS_RANGE)
    parts, generated = [], 0
    while found:
        bump = np.searchsorted(shares.cumsum(), rng.random(size))
        normal = np.log(medians).take(bump, mode="clip")
        normal += widths.take(bump, mode="clip") * rng.standard_normal(size)
        m1 = np.exp(np.where(bump < len(shares), normal, rng.uniform(lightest, heaviest, size)))
        q = rng.random(size)
        q = np.where(rng.random(size) < FLAT_RATIO, q, np.cbrt(q))
        x = rng.gamma(5, size=size)
        # Draws outside the box count as generated and missed.
        inside = (m1 > MASS_RANGE[0]) & (m1 < MASS_RANGE[1]) & (q > LEAST_RATIO) & (x < reach)
        rows = np.flatnonzero(inside)
        m1, q = m1[rows], q[rows]
        distance = x[rows] * midpoint("O4a", m1, q)
        hits = np.flatnonzero(detector(runs, m1, q, distance, rng))[:found]
        parts.append((m1[hits], q[hits], distance[hits]))
        found -= len(hits)
        generated += size if found else rows[hits[-1]] + 1
    m1, q, distance = np.concatenate(parts, axis=1)
    samples = Samples(m1, q, distance, _draw_density(m1, q, distance))
    return Injections(samples, float(generated), sum(FITS[run]["years"] for run in runs))
