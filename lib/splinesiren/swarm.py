"""Particles carried from one target to the next: reweight, resample, move.

A swarm has two halves, each moved by a mixture fitted to the other. A mixture fitted to the
particles that it moves drains them out of thinly sampled modes, and then every run agrees on the
wrong answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import jax
import numpy as np
from blackjax.smc import ess, resampling, solver
from jax import Array
from scipy.special import logsumexp, softmax

from .mixture import Mixture, fit_mixture
from .moves import Function, Particles, Target, evaluate, join, walk
from .space import Space

KEPT = 0.5  # share of the effective sample that a step towards the next target keeps
SNAPSHOTS = 32


@dataclass(frozen=True)
class Effort:
    """How to move: the mixture and its training set, the moves, and when to stop early."""

    components: int
    training: int
    moves: int
    shares: Sequence[float]  # of local, sparse, fresh, single and hop moves
    enough: float = -1.0  # mean correlation with the starting positions


@jax.jit
def _increment(slope: Array, kept: Array, most: Array) -> Array:
    return ess.ess_solver(lambda x: x, slope, kept, most, solver.dichotomy)


def increment(slope: np.ndarray, most: float) -> float:
    """The step t, up to `most`, at which weights exp(t x slope) keep half the effective sample."""
    alive = np.isfinite(slope)
    slope = np.where(alive, slope - slope[alive].max(), -1e30)
    return float(_increment(slope, KEPT * alive.mean(), most))


@partial(jax.jit, static_argnames="count")
def _systematic(seed: Array, weights: Array, count: int) -> Array:
    return resampling.systematic(jax.random.key(seed), weights, count)


def resample(log_w: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    # Padded to a power of two, so that few shapes are compiled.
    weights = np.pad(softmax(log_w), (0, (1 << (len(log_w) - 1).bit_length()) - len(log_w)))
    return np.minimum(_systematic(rng.integers(2**31), weights, count), len(log_w) - 1)


def kish(log_w: np.ndarray) -> float:
    """The effective share of a weighted sample."""
    return float(1 / (softmax(log_w) ** 2).sum() / len(log_w)) if log_w.max() > -np.inf else 0.0


@dataclass
class Half:
    x: Particles
    history: Particles
    """Recent positions, a whole number of snapshots of `x`."""
    family: np.ndarray
    """Each particle's ancestor at the last `Swarm.forget`."""
    log_norm: float = 0.0
    q: Mixture | None = None
    steps: np.ndarray | None = None
    training: np.ndarray | None = None


class Swarm:
    def __init__(self, x: Particles, target: Target) -> None:
        count = len(x.u) // 2
        parts = x.take(slice(count)), x.take(slice(count, 2 * count))
        self.halves = [Half(part, part, np.arange(count)) for part in parts]
        self.target = target

    @property
    def x(self) -> Particles:
        return join([half.x for half in self.halves])

    @property
    def history(self) -> Particles:
        return join([half.history for half in self.halves])

    @property
    def family(self) -> np.ndarray:
        first, second = (half.family for half in self.halves)
        return np.concatenate([first, second + len(first)])

    def forget(self) -> None:
        for half in self.halves:
            half.family = np.arange(len(half.family))

    def log_weights(self, space: Space, target: Target, x: Particles) -> np.ndarray:
        """What takes particles of the present target to another."""
        return target.log_density(space, x) - self.target.log_density(space, x)

    def advance(
        self,
        space: Space,
        likelihood: Function,
        target: Target,
        effort: Effort,
        rng: np.random.Generator,
        *,
        changed: bool = False,
    ) -> None:
        """Go to `target`. `changed` says that the likelihood is not the one last used."""
        for half, other in zip(self.halves, self.halves[::-1], strict=True):
            self._teach(space, target, half, other, effort, rng)
        for half in self.halves:
            x = evaluate(space, likelihood, half.x.u) if changed else half.x
            log_w = target.log_density(space, x) - self.target.log_density(space, half.x)
            half.log_norm += logsumexp(log_w) - np.log(len(log_w))
            if changed and target.beta:
                # The posterior needs no normalisation, so one odd weight need not cost the swarm.
                log_w = np.minimum(log_w, np.quantile(log_w[np.isfinite(log_w)], 0.95))
            rows = resample(log_w, len(log_w), rng)
            half.x, half.family = x.take(rows), half.family[rows]
            _mix(space, likelihood, target, half, effort, rng)
        self.target = target

    def _teach(
        self,
        space: Space,
        target: Target,
        half: Half,
        other: Half,
        effort: Effort,
        rng: np.random.Generator,
    ) -> None:
        """Fit the other half's mixture to this half's history, as it would be under `target`."""
        log_w = self.log_weights(space, target, half.history)
        training = half.history.u[resample(log_w, effort.training, rng)]
        if effort.enough < 0 and half.training is not None and len(half.training) == len(training):
            older = (
                rng.random(len(training)) < 0.6
            )  # the target is steady, so old points still tell
            training[older] = half.training[older]
        half.training = training
        if other.q is None or len(other.q.mean) != effort.components:
            other.steps = np.full((effort.components, len(effort.shares)), 0.4)
        shrink = 2 * space.size
        other.q = fit_mixture(
            training,
            effort.components,
            rng,
            shrink=shrink,
            steps=4 if effort.enough > 0 else 2,
            start=other.q,
        )


def _mix(
    space: Space,
    likelihood: Function,
    target: Target,
    half: Half,
    effort: Effort,
    rng: np.random.Generator,
) -> None:
    """Move a half, for as long as `effort` says."""
    assert half.q is not None and half.steps is not None
    start, trail = half.x.u - half.x.u.mean(0), []
    moves = walk(space, likelihood, target, half.x, half.q, half.steps, effort.shares, rng)
    for done in range(1, effort.moves + 1):
        half.x, half.steps = next(moves)
        trail.append(half.x)
        if done >= 8 and effort.enough > 0:
            memory = (start * half.x.u).mean(0) / (start.std(0) * half.x.u.std(0) + 1e-300)
            if memory.mean() < effort.enough:
                break
    half.history = join(trail[: done // 5 : -(done // SNAPSHOTS + 1)])
