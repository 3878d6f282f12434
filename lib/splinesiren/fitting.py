"""Fit an analysis: two independent runs, continued until they agree, and saved as they go."""

import logging
import os
import pickle
import platform
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np
from tqdm import tqdm

from . import __version__
from .analysis import Analysis
from .binning import binned, can_bin
from .catalog import Catalog
from .diagnostics import agreement, bounds, events_at_edge
from .errors import FitError, unknown
from .evidence import Estimate
from .files import PACKAGE, cache, digest, replacing
from .likelihood import Likelihood
from .merging import merge
from .moves import join
from .result import Result
from .ridge import RidgeRun, suits
from .run import PILOTS, Problem, Run
from .smc import SwarmRun
from .sources import load_catalog
from .space import Space

SAMPLERS = ("smc", "nessai")
MOST_COMPARISONS = 24
MOST_AT_EDGE = 0.25
CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
log = logging.getLogger(__name__)


def run_smc(
    problem: Problem, particles: int, ess: float, seed: int, folder: Path, label: str = ""
) -> tuple[list[Estimate], float]:
    """Two runs' estimates, and the seconds spent before any interruption.

    Each run is saved in `folder` after every step, and taken up from there.
    """
    paths = [folder / f"run-{i}.pickle" for i in range(2)]
    kind = RidgeRun if suits(problem.space) else SwarmRun
    # Resampling to equal weights costs a little, so each run aims above its half.
    saved = [
        pickle.loads(path.read_bytes())
        if path.exists()
        else (kind(problem, particles, 0.6 * ess, [seed, i]), 0.0)
        for i, path in enumerate(paths)
    ]
    runs, earlier = [run for run, _ in saved], max(seconds for _, seconds in saved)
    for run in runs:
        run.problem = problem
    start, stop = time.perf_counter() - earlier, False

    def step_until(count: int, run: Run, path: Path) -> None:
        nonlocal stop
        try:
            while len(run.estimates) < count and not stop:
                run.step()
                with replacing(path) as temporary:
                    temporary.write_bytes(pickle.dumps((run, time.perf_counter() - start)))
                log.debug("%s %s", path.stem, run)
                bar.set_postfix_str(f"{path.stem}: {run}", refresh=False)
                bar.update()
        except BaseException:
            stop = True
            raise

    count = max(1, *(len(run.estimates) for run in runs))
    with tqdm(desc=label, unit=" steps") as bar, ThreadPoolExecutor(min(CORES, 2)) as pool:
        try:
            while True:
                for run, other in zip(runs, runs[::-1], strict=True):
                    if run.lessons < count - 1:
                        run.learn(other.estimates[count - 2])
                list(pool.map(partial(step_until, count), runs, paths))
                estimates = [run.estimates[-1] for run in runs]
                found = agreement(problem.space, estimates, ess)
                log.debug("%s", found)
                if found["converged"] or count == MOST_COMPARISONS:
                    return estimates, earlier
                count += 1
        finally:
            stop = True


def _check_cuts(analysis: Analysis, catalog: Catalog) -> None:
    """Refuse at once the cuts that no population could pass."""
    name, samples = min(catalog.events.items(), key=lambda item: item[1].size)
    if samples.size < analysis.min_event_neff:
        raise FitError(f"{name} has {samples.size} samples, too few for the min_event_neff cut")
    found, total = catalog.injections.samples.size, catalog.injections.total_generated
    least, count = 1 / found - 1 / total, len(catalog.events)
    for cut, excess in (
        ("min_injection_neff", least * count * analysis.min_injection_neff),
        ("max_variance", least * count**2 / analysis.max_variance),
    ):
        if excess > 1:
            raise FitError(f"{found} found injections are too few for the {cut} cut")


def stand_in(exact: Likelihood, pilots: np.ndarray, points: int, prior: bool) -> Likelihood:
    """Binned samples if they will do. Merged ones also follow the prior's steepest spectra."""
    if not prior and points <= 64 and can_bin(exact, pilots):
        return binned(exact, pilots, points)
    return merge(exact, pilots, points, 0.3 if prior else 0.03)


def _derived(likelihood: Likelihood, values: np.ndarray, found: Any, seed: int) -> dict[str, Any]:
    population, catalog = likelihood.population, likelihood.catalog
    log_norm = jax.lax.map(lambda x: population.log_norm(population.params(x)), values)
    expected = catalog.injections.years * np.exp(found.log_selection - np.asarray(log_norm))
    rate = np.random.default_rng(seed).gamma(len(catalog.events), size=len(values)) / expected
    names = ("min_event_neff", "injection_neff", "variance")
    stability = {name: np.float32(getattr(found, name)) for name in names}
    return {"lnL": found.lnL, "local_rate": np.float32(rate)} | stability


def fit(
    analysis: Analysis, *, seed: int = 0, sampler: str = "smc", catalog: Catalog | None = None
) -> Result:
    """The posterior and evidence under the exact likelihood. Check `converged` on the result."""
    if sampler not in SAMPLERS:
        raise unknown("sampler", sampler, SAMPLERS)
    start, cpu = time.perf_counter(), time.process_time()
    catalog = catalog or load_catalog(analysis)
    _check_cuts(analysis, catalog)
    space = Space(analysis.population)
    exact = Likelihood(analysis.population, catalog, analysis.cuts)
    # The likelihood's own values stand for the code of a user's model.
    probe = exact(space.values(space.draw_smooth(np.random.default_rng(0), 16, 1.0)))
    effort = analysis.particles, analysis.ess
    code = (path.read_bytes() for path in sorted(PACKAGE.glob("*.py")))
    key = digest(analysis.digest(), effort, catalog.digest, seed, sampler, *code, *probe)
    folder = cache() / "fits" / key
    if sampler == "nessai":
        from .nested import run_nessai

        estimates = [
            run_nessai(space, exact, analysis.particles, 2 * seed + i, folder / str(i))
            for i in range(2)
        ]
        earlier = 0.0
    else:
        problem = Problem(space, exact, partial(stand_in, exact))
        estimates, earlier = run_smc(
            problem, analysis.particles, analysis.ess, seed, folder, analysis.name
        )

    x = join([run.x for run in estimates])
    values = space.values(x.u)
    at_edge = events_at_edge(exact, values[np.linspace(0, len(values) - 1, PILOTS).astype(int)])
    # A simulated universe ends where its injections do.
    if at_edge > MOST_AT_EDGE and not analysis.events.startswith("simulated:"):
        raise FitError(
            f"the injections ({analysis.injections}) stop short: the posterior expects "
            f"{at_edge:.1f} detections in the last tenth of their reach, so draw them further"
        )
    runs = np.repeat(np.arange(2, dtype="i1"), [len(run.x.u) for run in estimates])
    derived = _derived(exact, values, x.found, seed) | {"run": runs}
    diagnostics = agreement(space, estimates, analysis.ess)
    diagnostics |= bounds(space, x.u, x.found, analysis.cuts, len(catalog.events))
    diagnostics["events_at_injection_edge"] = at_edge
    packages = ("jax", "numpy", "scipy", "blackjax" if sampler == "smc" else "nessai")
    provenance = {
        "seed": seed,
        "sampler": sampler,
        "device": f"{jax.devices()[0].device_kind} ({platform.machine()})",
        "versions": {"splinesiren": __version__} | {name: version(name) for name in packages},
        "data": catalog.label,
        "data_digest": catalog.digest,
        "calls": {kind: sum(run.calls[kind] for run in estimates) for kind in estimates[0].calls},
        "seconds": round(time.perf_counter() - start + earlier, 1),
        "cpu_seconds": round(time.process_time() - cpu + earlier * CORES, 1),
        "cores": CORES,
    }
    samples = dict(zip(space.names, values.T.astype("f4"), strict=True))
    result = Result(
        samples, derived, list(catalog.events), analysis.settings(), provenance, diagnostics
    )
    vars(result)["analysis"] = analysis  # keeps models that were passed as objects
    shutil.rmtree(folder, ignore_errors=True)
    return result
