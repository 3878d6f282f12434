"""Events and injections in memory, and the plain HDF5 layout that mirrors them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from .cosmology import PLANCK, log_redshift, log_volume
from .errors import InputError
from .files import replacing

MOST_SAMPLES, MOST_INJECTIONS = 5_000_000, 30_000_000  # in one event, and in one file
RELEASE_COSMOLOGY = {"H0": 67.9, "Om0": 0.3065}


class Samples(NamedTuple):
    """Points in detector-frame mass (Msun), mass ratio and distance (Mpc).

    `prior` is the density in those three from which they came; for events, up to a constant.
    """

    mass_1: np.ndarray
    mass_ratio: np.ndarray
    luminosity_distance: np.ndarray
    prior: np.ndarray

    @property
    def size(self) -> int:
        return self.mass_1.size

    def take(self, rows: np.ndarray) -> "Samples":
        return Samples(*(column[rows] for column in self))

    def redshift(self, H0: float = PLANCK["H0"], Om0: float = PLANCK["Om0"]) -> np.ndarray:
        grid = np.geomspace(1e-3, 1e7, 4000)
        log1pz = np.asarray(log_redshift(grid, H0, Om0))
        return np.expm1(np.interp(self.luminosity_distance, grid, log1pz))

    def source_mass(self, H0: float = PLANCK["H0"], Om0: float = PLANCK["Om0"]) -> np.ndarray:
        return self.mass_1 / (1 + self.redshift(H0, Om0))


def pooled(groups: Iterable[Samples]) -> Samples:
    return Samples(*map(np.concatenate, zip(*groups, strict=True)))


class Injections(NamedTuple):
    """The found ones of `total_generated` simulated signals, spread over `years` of observing."""

    samples: Samples
    total_generated: float
    years: float


@dataclass(frozen=True, eq=False)
class Catalog:
    events: Mapping[str, Samples]
    injections: Injections
    label: str
    """Where the data came from, for captions."""
    digest: str


def checked(samples: Samples, where: str) -> Samples:
    """Refuse samples that no binary could have, naming the first cause."""
    if {column.shape for column in samples} != {(samples.size,)}:
        raise InputError(f"{where}: the columns must be one-dimensional and of one length")
    if not samples.size:
        raise InputError(f"{where}: no samples")
    for name, column in samples._asdict().items():
        if not np.isfinite(column).all():
            raise InputError(f"{where}: {name} has NaN or infinite values")
        if column.min() <= 0:
            raise InputError(f"{where}: {name} must be positive, found {column.min():g}")
    if samples.mass_ratio.max() > 1:
        raise InputError(f"{where}: m2 > m1, with mass_ratio up to {samples.mass_ratio.max():g}")
    if samples.luminosity_distance.max() > 1e6 or np.median(samples.luminosity_distance) < 20:
        raise InputError(f"{where}: luminosity_distance must be in Mpc, with a median above 20")
    return samples


def check_size(count: int, where: object, limit: int = MOST_SAMPLES, unit: str = "rows") -> None:
    if count > limit:
        raise InputError(f"{where} has {count:,} {unit}, and the limit is {limit:,}")


def from_components(
    m1: np.ndarray, q: np.ndarray, distance: np.ndarray, distance_prior: str, where: str
) -> Samples:
    """Samples whose prior was flat in detector-frame masses, and "dl2" or "source-frame" in dL."""
    samples = checked(Samples(m1, q, distance, np.abs(m1) * distance**2), where)
    if distance_prior == "dl2":
        return samples
    if distance_prior != "source-frame":
        raise InputError(
            f"{where}: the distance prior is unknown; "
            "give --set distance_prior=dl2 or --set distance_prior=source-frame"
        )
    log1pz = np.log1p(samples.redshift(**RELEASE_COSMOLOGY))
    volume = log_volume(distance, log1pz, **RELEASE_COSMOLOGY)
    return samples._replace(prior=samples.prior * np.exp(np.asarray(volume) + log1pz))


def write_events(events: Mapping[str, Samples], path: Path) -> None:
    with replacing(path) as partial, h5py.File(partial, "w") as file:
        for name, samples in events.items():
            file.create_group(name).update(samples._asdict())


def write_injections(injections: Injections, path: Path, **notes: float) -> None:
    with replacing(path) as partial, h5py.File(partial, "w") as file:
        file.update(injections.samples._asdict())
        file.attrs.update(notes)
        file.attrs.update(total_generated=injections.total_generated, years=injections.years)
