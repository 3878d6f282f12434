"""The named simulations of data/analyses.toml, as `simulated:NAME` or `simulated:NAME:NUMBER`."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from . import embedded
from .analysis import TABLE, load_analysis
from .catalog import Injections, Samples
from .errors import unknown
from .files import digest
from .sensitivity import GWTC4_RUNS, detect, draw_injections
from .simulate import Noise, simulate
from .space import Space


@cache
def real_noise() -> Noise:
    """Measurement errors like those of the embedded events."""
    return Noise.like(embedded.events(1000).values())


@dataclass(frozen=True)
class Mock:
    name: str
    number: int = 0

    @classmethod
    def named(cls, source: str) -> "Mock":
        parts = re.fullmatch(r"simulated:([\w-]+)(?::(\d{1,9}))?", source)
        if not parts or parts[1] not in TABLE["simulations"]:
            raise unknown("simulation", source, [f"simulated:{x}" for x in TABLE["simulations"]])
        return cls(parts[1], int(parts[2] or 0))

    @property
    def plan(self) -> dict[str, Any]:
        return {"runs": GWTC4_RUNS} | TABLE["simulations"][self.name]

    @property
    def digest(self) -> str:
        priors = load_analysis(self.plan["truth"]).settings()["priors"]
        return digest(self.plan, priors, embedded.injections_digest(), embedded.events_digest())

    def truth(self) -> dict[str, float]:
        population = load_analysis(self.plan["truth"]).population
        if not population.free:
            return population.fixed
        space = Space(population)
        values = space.values(space.draw(np.random.default_rng([self.number, 1]), 1))[0]
        return population.fixed | dict(zip(population.free, values.tolist(), strict=True))

    def events(self, samples: int) -> dict[str, Samples]:
        plan, rng = self.plan, np.random.default_rng([self.number, 2])
        population, noise = load_analysis(plan["truth"]).population, self._noise()
        how = {"runs": plan["runs"], "noise": noise, "samples": samples}
        return simulate(population, self.truth(), plan["detections"], rng, **how)

    def injections(self) -> Injections:
        found, runs = self.plan["found"], self.plan["runs"]

        def draw() -> Injections:
            noise = self._noise()
            return draw_injections(found, runs=runs, detector=noise.detect if noise else detect)

        return embedded.cached_injections(f"{self.name}-{self.digest}", draw)

    def _noise(self) -> Noise | None:
        return real_noise() if self.plan["noise"] else None
