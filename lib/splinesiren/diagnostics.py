"""Whether two runs agree, and how the cuts, the prior and the injections bound their posterior."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .evidence import Estimate, distance
from .likelihood import Cuts, Evaluation, Likelihood
from .merging import pilot_shares
from .sensitivity import midpoint
from .space import Space

GAP = 1.9  # sqrt(effective size) x the gap that two runs exceed by chance once in 700 parameters
NEAR_CUT = 1.25  # a factor
NEAR_EDGE = 0.02  # a share of the prior


def _combined(estimates: Sequence[Estimate], name: str) -> dict[str, Any]:
    """The mean of two runs, with their own errors or half their difference, whichever is more."""
    values = [float(getattr(run, name)) for run in estimates]
    own = np.hypot(*(getattr(run, f"{name}_error") for run in estimates))
    error = float(max(own, abs(values[0] - values[1])) / 2)
    return {name: float(np.mean(values)), f"{name}_error": error, f"{name}_runs": values}


def tolerance(space: Space) -> float:
    """The largest error of ln Z that counts as converged."""
    return 0.02 * max(space.size, 10)


def agreement(space: Space, estimates: Sequence[Estimate], ess: float) -> dict[str, Any]:
    """The pooled figures of two runs. Their effective size counts only as far as they agree."""
    gaps = distance(estimates[0].x.u, estimates[1].x.u)
    own = 4 / sum(1 / run.ess for run in estimates)
    found = {
        **_combined(estimates, "lnZ"),
        **_combined(estimates, "ln_stable_fraction"),
        "lnL_max": float(max(run.lnL_max for run in estimates)),
        "ess": float(min(own, 4 * (GAP / gaps.max()) ** 2)),
        "exchanges": estimates[0].exchanges,
        "run_gap": float(gaps.max()),
        "run_gap_parameter": space.names[gaps.argmax()],
    }
    return found | {"converged": found["ess"] >= ess and found["lnZ_error"] <= tolerance(space)}


def bounds(
    space: Space, u: np.ndarray, found: Evaluation, cuts: Cuts, events: int
) -> dict[str, Any]:
    """The shares of the posterior that lie near each cut, and near an edge of each prior."""
    near = (
        found.min_event_neff < NEAR_CUT * cuts.min_event_neff,
        found.injection_neff < NEAR_CUT * cuts.min_injection_neff * events,
        found.variance * NEAR_CUT > cuts.max_variance,
    )
    near_cut = {name: float(x.mean()) for name, x in zip(Cuts._fields, near, strict=True)}
    near_edge = (np.abs(space.shares(u) - 0.5) > 0.5 - NEAR_EDGE).mean(0)
    return {
        "lnL_variance": float(np.median(found.variance)),
        "binding_cut": max(near_cut, key=near_cut.__getitem__) if any(near_cut.values()) else None,
        "near_cut": near_cut,
        "near_prior_edge": dict(zip(space.names, near_edge.tolist(), strict=True)),
    }


def events_at_edge(exact: Likelihood, values: np.ndarray) -> float:
    """The detections expected in the last tenth of the injections' reach, at points [n, free].

    Injections that go far enough fade out, and leave almost none there. Reach is measured both in
    distance and in units of the detectors' range at each mass, since a draw may stop in either.
    """
    block, found = exact.data.injections, exact.injections
    share = pilot_shares(exact.population, block, exact.data.anchors, values, None)[0]
    share = np.float64(share).ravel()[: found.size]
    distance, expected = found.luminosity_distance, [0.0]
    for reach in (distance, distance / midpoint("O4a", found.mass_1, found.mass_ratio)):
        outer = share[reach > 0.9 * reach.max()]
        if len(outer) >= 20:  # an edge, not a few stray injections
            expected.append(outer.sum() * len(exact.events))
    return float(max(expected))
