"""The embedded catalog: draws from the committed event densities and sensitivity fit."""

from collections.abc import Callable

import h5py

from . import sensitivity
from .catalog import Injections, Samples, write_injections
from .densities import draw_events
from .files import DATA, cache, digest
from .readers import read_injections

DENSITIES = DATA / "event-densities.h5"
RECIPE = 2
"""Raise this with any change to how samples or injections are drawn."""


def events(samples: int) -> dict[str, Samples]:
    return draw_events(DENSITIES, samples)


def run_of(event: str) -> str:
    """The observing run, from the year in an event's name."""
    return ("O1", "O2", "O3", "O4a")[sum(int(event[2:4]) >= year for year in (17, 19, 23))]


def origins() -> dict[str, str]:
    """Each event's name, and where the samples behind its density came from."""
    with h5py.File(DENSITIES) as file:
        return dict(zip(file["event"].asstr()[:], file["origin"].asstr()[:], strict=True))


def events_digest() -> str:
    return digest(DENSITIES.read_bytes(), RECIPE)


def injections_digest() -> str:
    return digest(sensitivity.FITS, RECIPE)


def cached_injections(name: str, draw: Callable[[], Injections]) -> Injections:
    """Injections that are drawn once, and then read from the cache."""
    path = cache() / f"injections-{name}.h5"
    if not path.exists():
        write_injections(draw(), path)
    return read_injections(path)


def injections(runs: tuple[str, ...] = sensitivity.GWTC4_RUNS) -> Injections:
    """A million found injections."""
    name = f"{'-'.join(runs)}-{injections_digest()}"
    return cached_injections(name, lambda: sensitivity.draw_injections(runs=runs))
