"""One run of the default sampler: sequential Monte Carlo on a merged likelihood, corrected exactly.

A run is a small state machine, so that it can be saved after any step. docs/sampler.md gives the
reasons for its phases:

    stable  anneal from the prior into the region that passes the cuts, measuring its share
    temper  start again from smooth spectra, and turn on the likelihood
    relax   let the spectra be as rough as the prior allows
    settle  move until the evidence stops rising, with weak modes kept populated by a bias
    sample  move without the bias, and reweight with the exact likelihood
"""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

from .errors import FitError
from .evidence import Estimate, bridge, effective_size
from .likelihood import Cuts, Evaluation
from .moves import Function, Particles, Target, draw, evaluate, join, log_q, walk
from .space import Space
from .swarm import Effort, Swarm, increment, kish, resample

PENALTY = 8.0  # the merged likelihood's stand-in for the cuts
SMOOTH_STEP, FREE_STEP = 8.0, 100.0  # between neighbouring coefficients, at the start and the end
PILOTS = 48
FEWEST_POINTS, MOST_POINTS = 32, 512
STEADY = 0.006  # the rise in ln Z a parameter, from one window to the next, that counts as none
EXACT_MOVES = 2
POSTERIOR = Target(beta=1.0, penalty=np.inf)
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Problem:
    space: Space
    exact: Function
    merge: Callable[[np.ndarray, int, bool], Function]
    """A stand-in, from pilot points, the points an event, and whether it is for the prior."""


class Run:
    def __init__(self, problem: Problem, particles: int, ess: float, seed: list[int]) -> None:
        self.problem, self.particles, self.ess = problem, particles, ess
        self.rng = np.random.default_rng(seed)
        self.calls: Counter[str] = Counter()
        self.phase, self.rounds, self.repeats, self.lessons = "stable", 0, 0, 0
        self.estimates: list[Estimate] = []
        self.levels: list[float] = []
        self.kept: list[tuple[Particles, np.ndarray, np.ndarray, float, float]] = []
        self.lnL_max, self.stable, self.rise = -np.inf, (0.0, 0.0), 0.0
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

    @property
    def window(self) -> int:
        """The rounds over which ln Z is averaged to see its trend."""
        return max(self.space.size // 5, 2)

    def exact(self, points: np.ndarray) -> Evaluation:
        found = self.problem.exact(points)
        self.calls["exact"] += len(points)
        self.lnL_max = max(self.lnL_max, found.lnL.max(where=found.passes_cuts, initial=-np.inf))
        return found

    def merged(self, points: np.ndarray) -> Evaluation:
        if self._function is None:
            self._function = self.problem.merge(self.pilots, self.points, self.phase == "stable")
        self.calls["merged"] += len(points)
        return self._function(points)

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

    def _flattened(self, target: Target, depth: float = 7.0) -> Target:
        """`target`, biased so that cells down to exp(-depth) of the best keep some particles."""
        history = self.swarm.history
        w = softmax(self.swarm.log_weights(self.space, target, history))
        mass = np.bincount(self.space.cell(history.u), w, self.space.cells) + 0.3 / self.particles
        level = np.log(mass) + (0 if target.bias is None else target.bias)
        return replace(target, bias=0.7 * np.maximum(level - level.max(), -depth))

    def _passing(self) -> Effort:
        shares = (0.25, 0.45, 0.15, 0.07, 0.08)
        return Effort(min(self.space.size, 16), 4096, 28, shares, enough=0.4)

    def _staying(self) -> Effort:
        size = self.space.size
        moves = max(size**2 // 2, 20)
        training = 1024 * min(size * max(self.particles, 500) // 1000 + 1, 24)
        # With fewer particles to each, components fit their own and miss the other half's.
        components = min(size**2 // 12 + 2, max(self.particles, 400) // 25, 48)
        return Effort(components, training, moves, (0.25, 0.25, 0.3, 0.05, 0.15))

    def _prior_draws(self) -> np.ndarray:
        return self.space.draw(self.rng, max(self.particles // 2, min(self.particles, 250)))

    def _stable(self) -> None:
        swarm, penalty = self.swarm, self.swarm.target.penalty
        x = swarm.x
        effort = Effort(2, 4096, 3 * self.space.size, (0.1, 0.6, 0.05, 0.2, 0.05), enough=0.4)
        # A low penalty keeps the weights even where the stand-in is stricter than the exact cuts.
        if np.mean(x.violation == 0) < (0.5 if penalty < 2.5 else 0.1):
            if penalty > 200:
                raise _impossible(x)
            step = increment(-x.violation, 0.5 * penalty + 0.7)
            return self._advance(Target(penalty=penalty + step), effort, check=not self.repeats)
        exact, log_w = self._corrected(Target(penalty=np.inf))
        log.debug("kept %.2f on %d points", kish(log_w), self.points)
        if kish(log_w) < 0.08 and self._refine(x.u, effort):
            return None
        if not kish(log_w):
            raise _impossible(exact)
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
        self.phase, stiffness = "temper", SMOOTH_STEP**-2 * (self.space.linear.sum() > 1)
        u = self.space.draw_smooth(self.rng, self.particles, SMOOTH_STEP)
        return self._start(u, Target(stiffness=stiffness))

    def _temper(self) -> None:
        x, target = self.swarm.x, self.swarm.target
        if np.isfinite(x.found.lnL).mean() < 0.1:
            if target.penalty > 200:
                raise _impossible(x)
            penalty = target.penalty + increment(-x.violation, target.penalty + 1)
            return self._advance(replace(target, penalty=penalty), self._passing())
        beta = target.beta + increment(x.found.lnL - PENALTY * x.violation, 1 - target.beta)
        if beta > 1 - 1e-9:
            beta, self.phase = 1.0, "relax" if target.stiffness else "settle"
        target = replace(target, beta=beta, penalty=max(target.penalty, PENALTY * beta))
        return self._advance(self._flattened(target), self._passing())

    def _relax(self) -> None:
        target, roughness = self.swarm.target, self.space.roughness(self.swarm.x.u)
        # The weights cannot see volume that no particle has reached, so the step is capped too.
        stiffness = target.stiffness - increment(roughness, 0.75 * target.stiffness)
        if stiffness < FREE_STEP**-2:
            stiffness, self.phase = 0.0, "settle"
        self._advance(self._flattened(replace(target, stiffness=stiffness)), self._passing())

    def _evidence(self) -> tuple[float, float]:
        """ln Z of the swarm's target with its bias taken out, and the error."""
        space, target, found = self.space, self.swarm.target, []
        for half in self.swarm.halves:
            assert half.q is not None
            count = len(half.family)
            fresh = [
                evaluate(space, self.merged, draw(half.q, self.rng, count))
                for _ in range(self._staying().moves // 8)
            ]
            rows = np.arange(len(half.history.u)).reshape(-1, count)
            sampled, drawn = (
                np.array([target.log_density(space, x) - log_q(half.q, x.u) for x in parts])
                for parts in (map(half.history.take, rows), fresh)
            )
            found.append(bridge(sampled, drawn.ravel()))
        log_w = self.swarm.log_weights(space, replace(target, bias=None), self.swarm.history)
        (first, second), errors = zip(*found, strict=True)
        lnZ = (first + second) / 2 + logsumexp(log_w) - np.log(len(log_w)) - space.log_valid_share
        return lnZ, max(np.hypot(*errors), abs(first - second)) / 2

    def _settle(self) -> None:
        self._advance(self._flattened(self.swarm.target, 5.0), self._staying())
        self.levels.append(self._evidence()[0])
        self.rounds += 1
        # Thin parts of the posterior fill slowly, and in both runs alike: only the trend shows it.
        window = self.window
        if len(self.levels) >= 2 * window:
            self.rise = np.diff(np.reshape(self.levels[-2 * window :], (2, -1)).mean(1))[0]
            steady = self.rise < STEADY * self.space.size and self.rounds > 2
            if steady or self.rounds >= 10 * window:
                self.phase, self.rounds = "sample", 0

    def _sample(self) -> None:
        effort, swarm = self._staying(), self.swarm
        effort = replace(effort, moves=max(effort.moves, 100))  # as costly as one exact call
        if not self.rounds:
            swarm.forget()
        self._advance(Target(1.0, swarm.target.penalty), effort, check=not self.rounds)
        self.rounds += 1
        exact, log_w = self._corrected(POSTERIOR)
        log.debug("kept %.2f on %d points", kish(log_w), self.points)
        neglected = exact.u[np.argsort(log_w)[-self.particles // 10 :]]
        # One odd weight can spoil a round by chance, so it takes two.
        shares = [kish(log_w), *(kish(past[1]) for past in self.kept[-1:])]
        poor = not shares[0] or (self.kept and max(shares) < 0.05)
        if poor and self._resettle(np.vstack([exact.u, neglected])):
            return
        if not kish(log_w):
            raise _impossible(exact)
        self.kept = [
            *self.kept[-max(3, self.rounds // 2) :],
            (exact, log_w, swarm.family, *self._evidence()),
        ]
        self._conclude(effort)

    def _resettle(self, u: np.ndarray) -> bool:
        """Go back to settling on a finer stand-in, which may allow regions not yet reached."""
        if refined := self._refine(u, self._staying()):
            self.phase, self.rounds, self.kept = "settle", 0, []
            self.levels = self.levels[-self.window :]
        return refined

    def _conclude(self, effort: Effort) -> None:
        """Once the recent rounds hold enough samples, move them on the exact likelihood."""
        parts, weights, families, levels, errors = zip(*self.kept, strict=True)
        x, log_w, family = join(parts), np.concatenate(weights), np.concatenate(families)
        short = effective_size(x.u, log_w, family) < self.ess or self.estimates
        if short and self.rounds % 4:
            return
        count, half = self.particles // 2, self.swarm.halves[0]
        rows = resample(log_w, count * int(np.ceil(2 * self.ess / count)), self.rng)
        assert half.q is not None and half.steps is not None
        how, batches = (half.q, half.steps, effort.shares, self.rng), []
        for batch in map(x.take, rows.reshape(-1, count)):
            moves = walk(self.space, self.exact, POSTERIOR, batch, *how)
            batches.append([next(moves)[0] for _ in range(EXACT_MOVES)][-1])
        x, correction = join(batches), logsumexp(log_w) - np.log(len(log_w))

        # Weights cannot show a region that the stand-in excludes, but these moves can reach it.
        merged = self.swarm.target.log_density(self.space, evaluate(self.space, self.merged, x.u))
        lost = POSTERIOR.log_density(self.space, x) - merged > correction + 5
        if lost.mean() > 0.01:
            if self._resettle(np.vstack([x.u, np.resize(x.u[lost], x.u.shape)])):
                return
            raise FitError("the merged likelihood misses part of the posterior, however fine it is")
        ess = effective_size(x.u, np.zeros(len(rows)), family[rows])
        variance = np.mean(np.square(errors)) + (1 / kish(log_w) - 1) / self.particles
        lnZ, error = np.mean(levels) + correction, np.sqrt(variance + 2 * max(self.rise, 0) ** 2)
        self.estimates.append(
            Estimate(x, ess, lnZ, error, *self.stable, self.lnL_max, dict(self.calls), self.lessons)
        )

    def learn(self, other: Estimate) -> None:
        """Let the mixtures propose in another run's modes too. The moves decide their weight."""
        self.lessons += 1
        for half, u in zip(self.swarm.halves, np.array_split(other.x.u, 2), strict=True):
            assert half.training is not None
            rows = self.rng.random(len(half.training)) < 0.5
            half.training[rows] = u[self.rng.integers(len(u), size=rows.sum())]


def _impossible(x: Particles) -> FitError:
    cut = Cuts._fields[x.found.violations.mean(0).argmax()]
    return FitError(f"no point of the prior was found that passes the {cut} cut")
