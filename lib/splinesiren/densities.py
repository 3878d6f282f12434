"""Smooth densities that stand in for the events' posterior samples.

Each is a Gaussian mixture in (ln chirp mass, probit q, ln dL). The event's prior must be flat in
detector-frame masses; its dependence on distance is kept as a polynomial in ln dL.
"""

from collections.abc import Mapping
from pathlib import Path

import h5py
import numpy as np
from numpy.polynomial import Chebyshev
from scipy.special import ndtr, ndtri

from .catalog import Samples
from .errors import InputError
from .files import replacing
from .mixture import fit_mixture

# Population weights are largest in the tails of the lightest and heaviest events. Many small
# components keep those tails as sampled, where a few broad ones would extrapolate them.
COMPONENTS = 96
PRIOR_DEGREE = 6


def chirp_factor(q: np.ndarray) -> np.ndarray:
    return q**0.6 / (1 + q) ** 0.2


def _fit_event(name: str, samples: Samples) -> dict[str, np.ndarray]:
    m1, q, distance, prior = samples
    x = np.column_stack(
        [np.log(m1 * chirp_factor(q)), ndtri(np.minimum(q, 1 - 1e-5)), np.log(distance)]
    )
    log_prior = np.log(prior / m1 / distance**2)
    curve = Chebyshev.fit(x[:, 2], log_prior, PRIOR_DEGREE)
    if np.abs(curve(x[:, 2]) - log_prior).max() > 0.02:
        raise InputError(f"{name}: the prior is not flat in masses and smooth in distance")
    mixture = fit_mixture(x, COMPONENTS, np.random.default_rng(0), shrink=0.5, steps=30)
    return {
        "weight": np.exp(mixture.log_weight),
        "mean": mixture.mean,
        "root": mixture.root,
        "prior": curve.coef,
        "prior_range": curve.domain,
    }


def write_densities(events: Mapping[str, Samples], origins: Mapping[str, str], path: Path) -> None:
    """Fit every event and store the fits, with a word on where its samples came from."""
    fits = [_fit_event(name, samples) for name, samples in events.items()]
    with replacing(path) as partial, h5py.File(partial, "w") as file:
        file["event"], file["origin"] = list(events), [origins[name] for name in events]
        file.update({key: np.array([fit[key] for fit in fits], "f4") for key in fits[0]})


def draw_events(path: Path, count: int, seed: int = 0) -> dict[str, Samples]:
    """Draw `count` samples an event, each component getting its share to within one sample."""
    with h5py.File(path) as file:
        names = file["event"].asstr()[:]
        weight, mean, root, prior, prior_range = (
            np.asarray(file[key], float)
            for key in ("weight", "mean", "root", "prior", "prior_range")
        )
    events = {}
    for i, name in enumerate(names):
        rng = np.random.default_rng([seed, *name.encode()])
        ladder = (np.arange(count) + rng.random()) / count * weight[i].sum()
        part = rng.permutation(np.searchsorted(weight[i].cumsum()[:-1], ladder))
        x = mean[i, part] + np.einsum("nij,nj->ni", root[i, part], rng.standard_normal((count, 3)))
        q, distance = ndtr(x[:, 1]), np.exp(x[:, 2])
        m1 = np.exp(x[:, 0]) / chirp_factor(q)
        log_prior = Chebyshev(prior[i], prior_range[i])(np.clip(x[:, 2], *prior_range[i]))
        events[name] = Samples(m1, q, distance, m1 * distance**2 * np.exp(log_prior))
    return events
