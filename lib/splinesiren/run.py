"""What every run of the default sampler does, on a stand-in likelihood that is corrected exactly.

A run is a small state machine, so that it can be saved after any step. Its first phase, `stable`,
anneals from the prior into the region that passes the cuts, and measures that region's share.
Subclasses supply the others. docs/sampler.md gives the reasons.
"""

import logging
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

from .errors import FitError
from .evidence import Estimate, effective_size
from .likelihood import Cuts, Evaluation
from .moves import Function, Particles, Target, evaluate, join
from .space import Space
from .swarm import Effort, Swarm, increment, kish, resample

PENALTY = 8.0  # the merged likelihood's stand-in for the cuts
PILOTS = 48
FEWEST_POINTS, MOST_POINTS = 32, 512
EXACT_MOVES = 2
POSTERIOR = Target(beta=1.0, penalty=np.inf)
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Problem:
    space: Space
    exact: Function
    merge: Callable[[np.ndarray, int, bool], Function]
    """A stand-in, from pilot points, the points an event, and whether it is for the prior."""


class Run(ABC):
    most_lost = 0.01
    """The share of the posterior in which the stand-in may be far too low."""

    def __init__(self, problem: Problem, particles: int, ess: float, seed: list[int]) -> None:
        self.problem, self.particles, self.ess = problem, particles, ess
        self.rng = np.random.default_rng(seed)
        self.calls: Counter[str] = Counter()
        self.phase, self.rounds, self.repeats, self.lessons = "stable", 0, 0, 0
        self.shared = 0  # lessons that brought the other run's samples
        self.estimates: list[Estimate] = []
        self.lnL_max, self.stable = -np.inf, (0.0, 0.0)
        self.swarm: Swarm
        self._function: Function | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"problem": None, "_function": None}

    def step(self) -> None:
        if not self.calls:
            self._start(self._prior_draws(), Target())
        getattr(self, f"_{self.phase}")()

    def __str__(self) -> str:
        target = self.swarm.target
        dial = {"stable": target.penalty, "temper": target.beta, "relax": target.stiffness}
        return f"{self.phase} {dial.get(self.phase, self.rounds):.2g}"

    @property
    def space(self) -> Space:
        return self.problem.space

    def exact(self, points: np.ndarray) -> Evaluation:
        found = self.problem.exact(points)
        self.calls["exact"] += len(points)
        self.lnL_max = max(self.lnL_max, found.lnL.max(where=found.passes_cuts, initial=-np.inf))
        return found

    @property
    def stand_in(self) -> Function:
        if self._function is None:
            self._function = self.problem.merge(self.pilots, self.points, self.phase == "stable")
        return self._function

    @property
    def target(self) -> Target:
        return self.swarm.target

    def merged(self, points: np.ndarray) -> Evaluation:
        self.calls["merged"] += len(points)
        return self.stand_in(points)

    def _remerge(self, u: np.ndarray, points: int) -> None:
        self.pilots = self.space.values(u[self.rng.choice(len(u), PILOTS)])
        self.points, self._function, self.age = points, None, 0

    def _start(self, u: np.ndarray, target: Target) -> None:
        self._remerge(u, FEWEST_POINTS)
        self.swarm, self.age = Swarm(evaluate(self.space, self.merged, u), target), 1

    def _advance(self, target: Target, effort: Effort, *, check: bool = True) -> None:
        """Go to `target`, merging afresh first if the stand-in has drifted from the exact one."""
        if check and self.age > 1:
            x = self.swarm.x.take(self.rng.choice(len(self.swarm.family), 32))
            exact = evaluate(self.space, self.exact, x.u)
            # The cuts are looser on purpose, so they count only where nothing else does.
            probe = Target(target.beta) if target.beta else target
            ours, true = (
                np.nan_to_num(probe.log_density(self.space, y), neginf=-1e9) for y in (x, exact)
            )
            gap = true - ours
            if np.quantile(np.abs(gap - np.median(gap)), 0.85) > (1.0 if target.beta else 0.5):
                self._remerge(self.swarm.x.u, self.points)
        changed = self.age == 0
        self.swarm.advance(self.space, self.merged, target, effort, self.rng, changed=changed)
        self.age += 1

    def _refine(self, u: np.ndarray, effort: Effort) -> bool:
        """Merge more finely around u, unless the limit has been reached."""
        if self.points >= MOST_POINTS:
            return False
        self._remerge(u, 2 * self.points)
        self._advance(self.swarm.target, effort, check=False)
        return True

    def _corrected(self, target: Target) -> tuple[Particles, np.ndarray]:
        """The swarm on the exact likelihood, and its weights under `target`."""
        x = self.swarm.x
        exact = evaluate(self.space, self.exact, x.u)
        log_w = target.log_density(self.space, exact) - self.swarm.target.log_density(self.space, x)
        return exact, log_w

    def _prior_draws(self) -> np.ndarray:
        return self.space.draw(self.rng, max(self.particles // 2, min(self.particles, 250)))

    def _stable(self) -> None:
        swarm, penalty = self.swarm, self.swarm.target.penalty
        x = swarm.x
        effort = Effort(2, 4096, 3 * self.space.size, (0.1, 0.6, 0.05, 0.2, 0.05), enough=0.4)
        # A low penalty keeps the weights even where the stand-in is stricter than the exact cuts.
        if np.mean(x.violation == 0) < (0.5 if penalty < 2.5 else 0.1):
            if penalty > 200:
                raise impossible(x)
            step = increment(-x.violation, 0.5 * penalty + 0.7)
            return self._advance(Target(penalty=penalty + step), effort, check=not self.repeats)
        exact, log_w = self._corrected(Target(penalty=np.inf))
        log.debug("kept %.2f on %d points", kish(log_w), self.points)
        if kish(log_w) < 0.08 and self._refine(x.u, effort):
            return None
        if not kish(log_w):
            raise impossible(exact)
        log_w += np.repeat([half.log_norm for half in swarm.halves], len(log_w) // 2)
        # The scatter between the descendants of the first particles (Chan & Lai 2013).
        shares = np.bincount(swarm.family, softmax(log_w))
        error = np.sqrt(max(np.sum(shares**2) - 1 / len(log_w), 0))
        if error > 19 / np.sqrt(len(log_w)) and self.repeats < 2:
            # A change of stand-in has put the weight on a few particles: anneal without one.
            self.repeats += 1
            self.swarm = Swarm(evaluate(self.space, self.merged, self._prior_draws()), Target())
            return None
        self.stable = (logsumexp(log_w) - np.log(len(log_w)), error)
        self.phase = "temper"
        return self._begin()

    def _estimate(
        self,
        x: Particles,
        log_w: np.ndarray,
        family: np.ndarray,
        count: int,
        level: float,
        variance: float,
    ) -> None:
        """Resample, move in batches of `count`, and correct the stand-in's ln Z, `level`."""
        rows = resample(log_w, count * int(np.ceil(2 * self.ess / count)), self.rng)
        x = join([self._polish(x.take(batch)) for batch in rows.reshape(-1, count)])
        correction = logsumexp(log_w) - np.log(len(log_w))

        # Weights cannot show a region that the stand-in excludes, but these moves can reach it.
        merged = self.target.log_density(self.space, evaluate(self.space, self.merged, x.u))
        lost = POSTERIOR.log_density(self.space, x) - merged > correction + 5
        if lost.mean() > self.most_lost:
            if self._resettle(np.vstack([x.u, np.resize(x.u[lost], x.u.shape)])):
                return
            raise FitError("the merged likelihood misses part of the posterior, however fine it is")
        ess = effective_size(x.u, np.zeros(len(rows)), family[rows])
        variance += (1 / kish(log_w) - 1) / max(self.particles, len(log_w) / 4)
        lnZ, error = level + correction, np.sqrt(variance)
        self.estimates.append(
            Estimate(x, ess, lnZ, error, *self.stable, self.lnL_max, dict(self.calls), self.shared)
        )

    @abstractmethod
    def _begin(self) -> None:
        """Prepare for the phase `temper`."""

    @abstractmethod
    def _polish(self, x: Particles) -> Particles:
        """Move samples of the posterior on the exact likelihood."""

    @abstractmethod
    def _resettle(self, u: np.ndarray) -> bool:
        """Go back to settling on a finer stand-in around u, unless it is at its finest."""

    @abstractmethod
    def learn(self, other: Estimate) -> None:
        """Take note of the other run, after a comparison that failed."""


def impossible(x: Particles) -> FitError:
    cut = Cuts._fields[x.found.violations.mean(0).argmax()]
    return FitError(f"no point of the prior was found that passes the {cut} cut")
