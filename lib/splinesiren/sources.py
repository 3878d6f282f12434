"""The catalog that an analysis asks for: read, selected and thinned."""

import logging
from collections.abc import Collection
from pathlib import Path

import numpy as np

from . import embedded
from .analysis import TABLE, Analysis, is_file
from .catalog import Catalog, Injections, Samples, check_size
from .errors import InputError, unknown
from .files import digest
from .mocks import Mock
from .readers import find_events, read_injections
from .sensitivity import GWTC4_RUNS

LOW_MASS, NEUTRON_STAR = 13.0, 3.0  # Msun
MOST_IN_ALL = 50_000_000  # events times the samples of the largest
log = logging.getLogger(__name__)


def _chosen(names: Collection[str], analysis: Analysis) -> list[str]:
    for name in (*analysis.include, *analysis.exclude):
        if name not in names:
            raise unknown("event", name, names)
    return [x for x in names if x in (analysis.include or names) and x not in analysis.exclude]


def _runs(analysis: Analysis) -> tuple[str, ...]:
    for run in set(analysis.runs) - set(GWTC4_RUNS):
        raise unknown("run", run, GWTC4_RUNS)
    return tuple(run for run in GWTC4_RUNS if run in (analysis.runs or GWTC4_RUNS))


def _thinned(name: str, samples: Samples, count: int) -> Samples:
    if samples.size <= count:
        return samples
    rng = np.random.default_rng(list(name.encode()))
    return samples.take(rng.choice(samples.size, count, replace=False))


def _own_events(analysis: Analysis) -> tuple[Collection[str], dict[str, Samples]]:
    """All the names in a user's file or folder, and the chosen events."""
    path = Path(analysis.events)
    readers = find_events(path, labels=analysis.labels, distance_prior=analysis.distance_prior)
    events: dict[str, Samples] = {}
    seen: dict[str, str] = {}
    for name in _chosen(readers, analysis):
        samples = readers[name]()
        if (twin := seen.setdefault(digest(*samples[:3]), name)) != name:
            raise InputError(f"{path}: {name} is a duplicate of {twin}, with the same samples")
        m2 = np.median(samples.source_mass() * samples.mass_ratio)
        if m2 < NEUTRON_STAR and name not in analysis.include:
            raise InputError(
                f"{path}: {name} has a median m2 of {m2:.2g} Msun and may hold a neutron star; "
                "name it in --exclude, or in --include to keep it"
            )
        events[name] = _thinned(name, samples, analysis.samples)
        check_size(len(readers) * events[name].size, path, MOST_IN_ALL, "samples")
    return readers, events


def _events(analysis: Analysis) -> tuple[dict[str, Samples], str, str]:
    names: Collection[str]
    if analysis.events == "embedded":
        names = drawn = embedded.events(analysis.samples)
        events = {
            x: drawn[x] for x in _chosen(drawn, analysis) if embedded.run_of(x) in _runs(analysis)
        }
        label, mark = "embedded approximation of GWTC-4.0", embedded.events_digest()
    elif analysis.runs:
        raise InputError("runs selects among the embedded events only; use include for others")
    elif not is_file(analysis.events):
        mock = Mock.named(analysis.events)
        names = drawn = mock.events(analysis.samples)
        events = {name: drawn[name] for name in _chosen(drawn, analysis)}
        label, mark = "simulated", digest(mock.digest, mock.number)
    else:
        names, events = _own_events(analysis)
        label = Path(analysis.events).name
        mark = digest(list(events), *(column for samples in events.values() for column in samples))
    if analysis.subset == "low-mass" and set(names) == set(embedded.origins()):
        events = {name: x for name, x in events.items() if name in TABLE["low_mass_events"]}
    elif analysis.subset == "low-mass":
        events = {name: x for name, x in events.items() if np.median(x.source_mass()) < LOW_MASS}
        level = logging.INFO if is_file(analysis.events) else logging.DEBUG
        log.log(level, "Events with median m1 under %g Msun: %s", LOW_MASS, ", ".join(events))
    if not events:
        raise InputError(f"no event of {analysis.events} is left for {analysis.name}")
    return events, label, mark


def _injections(analysis: Analysis) -> tuple[Injections, str, str]:
    if is_file(analysis.injections):
        path = Path(analysis.injections)
        found = read_injections(path, analysis.far)
        return found, path.name, digest(*found.samples, found.total_generated, found.years)
    if analysis.far != 1:
        raise InputError(f"the {analysis.injections} injections exist only for far = 1")
    if analysis.injections != "embedded":
        mock = Mock.named(analysis.injections)
        return mock.injections(), "simulated", mock.digest
    return embedded.injections(_runs(analysis)), "embedded", embedded.injections_digest()


def load_catalog(analysis: Analysis) -> Catalog:
    events, label, events_digest = _events(analysis)
    injections, injections_label, injections_digest = _injections(analysis)
    if (factor := analysis.range_factor) != 1:
        m1, q, distance, prior = injections.samples
        injections = injections._replace(samples=Samples(m1, q, factor * distance, prior / factor))
    if analysis.events != analysis.injections and {label, injections_label} != {"simulated"}:
        label = f"events: {label}; injections: {injections_label}"
    return Catalog(events, injections, label, digest(events_digest, injections_digest))
