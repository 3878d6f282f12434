"""A fit's result, and its HDF5 file. docs/results.md describes the format."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from .analysis import Analysis
from .errors import FitError, InputError
from .files import replacing

FORMAT = 1
RECORDS = ("settings", "provenance", "diagnostics")


@dataclass(frozen=True, eq=False)
class Result:
    samples: dict[str, np.ndarray]
    """Equally weighted posterior samples of the free parameters."""
    derived: dict[str, np.ndarray]
    """For each sample: lnL, the stability measures, the local rate, and the run it came from."""
    events: list[str]
    settings: dict[str, Any]
    provenance: dict[str, Any]
    diagnostics: dict[str, Any]

    @property
    def name(self) -> str:
        return self.settings["name"]

    @property
    def converged(self) -> bool:
        return self.diagnostics["converged"]

    @cached_property
    def analysis(self) -> Analysis:
        return Analysis().updated(self.settings)

    def trusted(self) -> "Result":
        """This result, for a figure or an export; refused if it has not converged."""
        if not self.converged:
            raise FitError(f"the fit of {self.name} has not converged")
        return self

    def __getitem__(self, name: str) -> np.ndarray:
        return (self.samples | self.derived)[name]

    def rows(self, count: int | None = None) -> np.ndarray:
        """The indices of at most `count` samples, evenly spread."""
        size = len(self["lnL"])
        return np.linspace(0, size - 1, min(count or size, size)).round().astype(int)

    def points(self, count: int | None = None) -> np.ndarray:
        """[count, free]: those samples, as the likelihood takes them."""
        table = np.column_stack([self[name] for name in self.analysis.population.free])
        return np.asarray(table[self.rows(count)], float)

    def interval(self, name: str) -> dict[str, float]:
        levels = np.quantile(self[name], [0.5, 0.16, 0.84]).tolist()
        return dict(zip(("median", "q16", "q84"), levels, strict=True))

    def summary(self) -> dict[str, Any]:
        return {
            "parameters": {name: self.interval(name) for name in self.samples}
        } | self.diagnostics

    def save(self, path: str | Path) -> None:
        with replacing(Path(path)) as partial, h5py.File(partial, "w") as file:
            file.attrs["format"] = FORMAT
            file.attrs.update({key: json.dumps(getattr(self, key)) for key in RECORDS})
            file["events"] = np.char.encode(self.events)
            for group in ("samples", "derived"):
                file.create_group(group, track_order=True).update(getattr(self, group))


def load_result(path: str | Path) -> Result:
    try:
        with h5py.File(path) as file:
            if (version := file.attrs["format"]) != FORMAT:
                raise InputError(f"{path} has format {version}: it needs a newer splinesiren")
            columns = [
                {name: np.asarray(column, float) for name, column in file[group].items()}
                for group in ("samples", "derived")
            ]
            records = {key: json.loads(file.attrs[key]) for key in RECORDS}
            return Result(
                columns[0], columns[1], np.char.decode(file["events"]).tolist(), **records
            )
    except (KeyError, OSError) as error:
        raise InputError(f"{path} is not a readable splinesiren result: {error}") from error
