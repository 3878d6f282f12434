"""Stored results: whether one still answers an analysis, and fitting those that do not."""

import logging
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from .analysis import Analysis, settings_digest
from .errors import FitError, InputError
from .likelihood import Likelihood
from .result import Result, load_result
from .sources import load_catalog

RECHECKED, TOLERANCE = 8, 0.05
log = logging.getLogger(__name__)


def why_stale(path: Path, analysis: Analysis, **provenance: object) -> str | None:
    """Why the result in `path` cannot stand for `analysis`, or None if it can."""
    if not path.exists():
        return "there is no stored result"
    try:
        result = load_result(path)
    except InputError as error:
        return str(error)
    for key, value in provenance.items():
        if result.provenance[key] != value:
            return f"it was fitted with another {key}"
    if not result.converged:
        return "it has not converged"
    if settings_digest(result.settings) != analysis.digest():
        return "its settings have changed"
    if (
        result.settings["particles"] < analysis.particles
        or result.diagnostics["ess"] < analysis.ess
    ):
        return "it has fewer particles or effective samples than are asked for"
    catalog = load_catalog(analysis)
    if result.provenance["data_digest"] != catalog.digest or result.events != list(catalog.events):
        return "its data have changed"
    rows = result.rows(RECHECKED)
    likelihood = Likelihood(analysis.population, catalog, analysis.cuts)
    found = likelihood({name: column[rows] for name, column in result.samples.items()})
    if not np.all(np.abs(found.lnL - result["lnL"][rows]) < TOLERANCE):
        return "its likelihood has changed"
    return None


def free_path(folder: Path, analysis: Analysis, **provenance: object) -> Path:
    """NAME.h5 in `folder`, or else NAME.2.h5 and so on: never the file of a different fit."""
    stem = Path(analysis.name).name
    paths = (folder / (f"{stem}.{i}.h5" if i > 1 else f"{stem}.h5") for i in count(1))
    return next(x for x in paths if not x.exists() or not why_stale(x, analysis, **provenance))


def _fits(
    jobs: Mapping[Path, Analysis], scheduler: str | None, seed: int, sampler: str
) -> Iterator[tuple[Path, Result]]:
    from .fitting import fit

    if scheduler is None:
        for path, analysis in jobs.items():
            yield path, fit(analysis, seed=seed, sampler=sampler)
        return
    from distributed import Client, as_completed

    with Client(scheduler) as client:
        paths = {
            client.submit(fit, analysis, seed=seed, sampler=sampler, pure=False): path
            for path, analysis in jobs.items()
        }
        # Failures come last, so that one bad analysis does not cost the others' results.
        for future in as_completed(paths):
            if future.status == "finished":
                yield paths.pop(future), future.result()
        client.gather(list(paths))


def fit_all(
    jobs: Mapping[Path, Analysis],
    *,
    seed: int = 0,
    sampler: str = "smc",
    scheduler: str | None = None,
) -> list[Path]:
    """Fit each analysis into its file, unless that is done. Returns the fits that did not converge.

    Those are kept beside the file that was asked for, and never in its place.
    """
    for path in jobs:
        if path.is_dir():
            raise InputError(f"{path} is a folder")
        path.parent.mkdir(parents=True, exist_ok=True)
    todo = {x: job for x, job in jobs.items() if why_stale(x, job, seed=seed, sampler=sampler)}
    if len(todo) < len(jobs):
        log.info("Already fitted: %s", ", ".join(jobs[x].name for x in jobs if x not in todo))
    failed = []
    for path, result in _fits(todo, scheduler, seed, sampler):
        if not result.converged:
            path = path.with_suffix(".unconverged.h5")
            failed.append(path)
        result.save(path)
    return failed


def converged_fits(jobs: Mapping[Path, Analysis], **how: Any) -> list[Result]:
    """The results of `fit_all`, all of which must converge."""
    if failed := fit_all(jobs, **how):
        kept = ", ".join(map(str, failed))
        raise FitError(f"not converged, see {kept}; try more particles, as in --set particles=4000")
    return [load_result(path) for path in jobs]
