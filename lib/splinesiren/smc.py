"""A run of sequential Monte Carlo, whose proposals and evidence come from a fitted mixture.

After `stable`, its phases are:

    temper  start again from smooth spectra, and turn on the likelihood
    relax   let the spectra be as rough as the prior allows
    settle  move until the evidence stops rising, with weak modes kept populated by a bias
    sample  move without the bias, and reweight with the exact likelihood
"""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp, softmax

from .evidence import Estimate, bridge, effective_size
from .moves import Particles, Target, draw, evaluate, join, log_q, walk
from .run import EXACT_MOVES, PENALTY, POSTERIOR, Problem, Run, impossible, log
from .swarm import Effort, increment, kish

SMOOTH_STEP, FREE_STEP = 8.0, 100.0  # between neighbouring coefficients, at the start and the end
STEADY = 0.006  # the rise in ln Z a parameter, from one window to the next, that counts as none


class SwarmRun(Run):
    def __init__(self, problem: Problem, particles: int, ess: float, seed: list[int]) -> None:
        super().__init__(problem, particles, ess, seed)
        self.levels: list[float] = []
        self.kept: list[tuple[Particles, np.ndarray, np.ndarray, float, float]] = []
        self.rise = 0.0

    @property
    def window(self) -> int:
        """The rounds over which ln Z is averaged to see its trend."""
        return max(self.space.size // 5, 2)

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

    def _begin(self) -> None:
        stiffness = SMOOTH_STEP**-2 * (self.space.linear.sum() > 1)
        u = self.space.draw_smooth(self.rng, self.particles, SMOOTH_STEP)
        self._start(u, Target(stiffness=stiffness))

    def _temper(self) -> None:
        x, target = self.swarm.x, self.swarm.target
        if np.isfinite(x.found.lnL).mean() < 0.1:
            if target.penalty > 200:
                raise impossible(x)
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
            raise impossible(exact)
        self.kept = [
            *self.kept[-max(3, self.rounds // 2) :],
            (exact, log_w, swarm.family, *self._evidence()),
        ]
        self._conclude()

    def _resettle(self, u: np.ndarray) -> bool:
        """Go back to settling on a finer stand-in, which may allow regions not yet reached."""
        if refined := self._refine(u, self._staying()):
            self.phase, self.rounds, self.kept = "settle", 0, []
            self.levels = self.levels[-self.window :]
        return refined

    def _conclude(self) -> None:
        """Once the recent rounds hold enough samples, move them on the exact likelihood."""
        parts, weights, families, levels, errors = zip(*self.kept, strict=True)
        x, log_w, family = join(parts), np.concatenate(weights), np.concatenate(families)
        short = effective_size(x.u, log_w, family) < self.ess or self.estimates
        if short and self.rounds % 4:
            return
        variance = np.mean(np.square(errors)) + 2 * max(self.rise, 0) ** 2
        self._estimate(x, log_w, family, self.particles // 2, float(np.mean(levels)), variance)

    def _polish(self, x: Particles) -> Particles:
        half = self.swarm.halves[0]
        assert half.q is not None and half.steps is not None
        how = half.q, half.steps, self._staying().shares, self.rng
        moves = walk(self.space, self.exact, POSTERIOR, x, *how)
        return [next(moves)[0] for _ in range(EXACT_MOVES)][-1]

    def learn(self, other: Estimate) -> None:
        """Let the mixtures propose in another run's modes too. The moves decide their weight."""
        self.lessons, self.shared = self.lessons + 1, self.shared + 1
        for half, u in zip(self.swarm.halves, np.array_split(other.x.u, 2), strict=True):
            assert half.training is not None
            rows = self.rng.random(len(half.training)) < 0.5
            half.training[rows] = u[self.rng.integers(len(u), size=rows.sum())]
