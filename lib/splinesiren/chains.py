"""Chains for a spline with many coefficients, whose posterior no mixture can follow.

A cycle is three kinds of Metropolis-Hastings move:

    glide   a Hamiltonian trajectory of the coefficients and end points
    drift   random-walk steps in everything but the coefficients
    hop     raise every coefficient, redraw one, or slide the knots by a whole span
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import expm
from scipy.special import logsumexp, softmax

from .glide import trajectories
from .grid import Grid
from .moves import LEASH, Function, Particles, Target, evaluate, hop, join, metropolis
from .space import Space
from .swarm import resample

DRIFTS, HOPS = 6, 3  # in a cycle
GLIDES_TAKEN, DRIFTS_TAKEN = 0.3, 0.25  # the acceptance that the step sizes seek


@dataclass(frozen=True)
class Ground:
    """What chains move on: a likelihood, and the grid that gives its gradient."""

    space: Space
    likelihood: Function
    grid: Grid
    rng: np.random.Generator

    def step(
        self, target: Target, x: Particles, u: np.ndarray, reverse: np.ndarray
    ) -> tuple[Particles, np.ndarray]:
        new = evaluate(self.space, self.likelihood, u)
        before, after = (target.log_density(self.space, y) for y in (x, new))
        return metropolis(x, new, before, after + reverse, self.rng)


class Chains:
    def __init__(self, space: Space, history: Particles, count: int, target: Target) -> None:
        """`history` is a whole number of snapshots of `count` chains."""
        self.x, self.history, self.target = history.take(slice(count)), history, target
        self.size, self.root = 1.0, 0.3 * np.eye(int(np.sum(~space.linear)))
        self.log_norm, self.influence = 0.0, np.zeros(count)

    @property
    def variance(self) -> float:
        """Of `log_norm`, from what each chain and its ancestors have added to it."""
        return float(self.influence.var() / len(self.influence))

    def advance(self, ground: Ground, target: Target, cycles: int) -> None:
        """Go to `target`, and add ln of the ratio of normalisations to `log_norm`."""
        space, old = ground.space, self.target

        def log_w(x: Particles) -> np.ndarray:
            return target.log_density(space, x) - old.log_density(space, x)

        def halfway(sign: int) -> None:
            # Samples of both targets are reweighted to their geometric mean (Meng & Wong 1996).
            half = sign * log_w(self.history).reshape(-1, len(self.influence)) / 2
            self.log_norm += sign * (logsumexp(half) - np.log(half.size))
            self.influence += sign * (softmax(half).sum(0) * half.shape[1] - 1)

        halfway(1)
        rows = resample(log_w(self.x), len(self.influence), ground.rng)
        self.x, self.influence, self.target = self.x.take(rows), self.influence[rows], target
        self.move(ground, cycles)
        halfway(-1)

    def move(self, ground: Ground, cycles: int) -> None:
        trail = []
        for _ in range(cycles):
            self._glide(ground)
            for _ in range(DRIFTS):
                self.drift(ground)
            for _ in range(HOPS):
                proposal = hop(ground.space, self.x.u, ground.rng)
                self.x = ground.step(self.target, self.x, *proposal)[0]
            trail.append(self.x)
        self.history = join(trail)

    def _glide(self, ground: Ground) -> None:
        space, rng, u = ground.space, ground.rng, self.x.u
        moving = [*space.ends, *np.flatnonzero(space.linear)]
        values, ends = space.values(u), len(space.ends)
        z = values[:, moving]
        box = np.array([(space.priors[i].low, space.priors[i].high) for i in moving], float).T
        z[:, :ends], box[:, :ends] = np.log(z[:, :ends]), np.log(box[:, :ends])
        # The rougher the spectrum, the further its coefficients must go, and the thinner its peaks.
        spread = np.sqrt(np.mean(np.diff(z[:, ends:]) ** 2))
        # An event's curvature in the coefficients is at most the variance of a B-spline, 0.14.
        events, target = ground.grid.events.second.shape[1], self.target
        step = self.size / np.sqrt(0.14 * events * target.beta + 4 * target.stiffness + 0.1)
        steps = int(np.clip(0.6 * spread / step, 40, 400))
        size = step * np.exp(rng.uniform(-0.35, 0.15, (len(u), 1))) * np.ones(len(moving))
        size[:, :ends] *= 0.1 / np.sqrt(max(spread, 4))
        v = rng.standard_normal(z.shape)
        names = tuple(space.names[i] for i in moving)
        spring = (0, np.zeros(ends)) if target.home is None else (LEASH**-2, target.home)
        dials = tuple(np.float32(x) for x in (target.beta, target.stiffness, *spring))
        starts = values, *(np.float32(x) for x in (z, v, size))
        end = trajectories(
            space.population, names, ground.grid, np.float32(box), dials, steps, starts
        )
        there, momentum = (np.nan_to_num(np.float64(x), nan=1e9).clip(-1e9, 1e9) for x in end)
        new, reverse = space.stretch(u, there[:, :ends] - z[:, :ends])
        new[:, moving[ends:]] += (there - z)[:, ends:] * space.slope[moving[ends:]]
        reverse += (v**2 - momentum**2).sum(1) / 2
        self.x, taken = ground.step(self.target, self.x, new, reverse)
        self.size = np.clip(self.size * np.exp(0.7 * (taken.mean() - GLIDES_TAKEN)), 0.3, 1)

    def drift(self, ground: Ground) -> None:
        space, count = ground.space, len(self.x.u)
        if not len(self.root):
            return
        noise, jump = ground.rng.standard_normal((count, len(self.root))), np.zeros_like(self.x.u)
        jump[:, ~space.linear] = noise @ self.root.T
        logs, jump[:, space.ends] = jump[:, space.ends], 0
        self.x, taken = ground.step(self.target, self.x, *space.stretch(self.x.u + jump, logs))
        # Robust adaptive Metropolis (Vihola 2012): widen the directions that are often accepted.
        surplus = (taken - DRIFTS_TAKEN)[:, None]
        self.root = self.root @ expm(0.5 * noise.T @ (surplus * noise) / max(count, 100))
