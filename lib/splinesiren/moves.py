"""Metropolis-Hastings moves, guided by a mixture q of Student-t fitted to other particles.

local   a Crank-Nicolson step in every direction of one component
sparse  a random-walk step in a few of that component's directions
fresh   an independent draw from q, which is what crosses between modes
single  a random-walk step in one coordinate, which owes nothing to q
hop     on a ridge: raise every coefficient, redraw one, or slide the knots by a whole span
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.mcmc.proposal import static_binomial_sampling
from jax import Array
from scipy.special import gammaln

from .likelihood import Evaluation
from .mixture import Mixture
from .space import HALF_WIDTH, Space

FREEDOM = 12
LOCAL, SPARSE, FRESH, SINGLE, HOP = range(5)
ACCEPTANCE = np.array([0.25, 0.3, 0, 0, 0])  # sought by the step sizes; the last three have none
LEASH = 0.08  # in ln m, about half a span
UNUSABLE = 1e3  # the violation of a point whose likelihood is not a number


class Particles(NamedTuple):
    u: Any  # [n, D]
    log_prior: Any
    found: Evaluation

    def take(self, rows: Any) -> "Particles":
        return jax.tree.map(lambda column: column[rows], self)

    @property
    def violation(self) -> np.ndarray:
        return self.found.violations.sum(1)


def join(parts: Sequence[Particles]) -> Particles:
    return jax.tree.map(lambda *columns: np.concatenate(columns), *parts)


def log_leash(space: Space, u: np.ndarray, home: np.ndarray) -> np.ndarray:
    return -((space.log_ends(u) - home) ** 2).sum(-1) / (2 * LEASH**2)


@dataclass(frozen=True)
class Target:
    """prior x L^beta x exp(-penalty x violation - stiffness x roughness - bias of the cell).

    The posterior has beta = 1, an infinite penalty, and no stiffness, bias or home.
    """

    beta: float = 0.0
    penalty: float = 0.0
    stiffness: float = 0.0
    bias: np.ndarray | None = None
    home: np.ndarray | None = None
    """Values of ln mmin and ln mmax to which a Gaussian of width `LEASH` holds them."""

    def log_density(self, space: Space, x: Particles) -> np.ndarray:
        total = x.log_prior - np.where(x.violation > 0, self.penalty, 0) * x.violation
        if self.beta:
            total += self.beta * x.found.lnL
        if self.stiffness:
            total -= self.stiffness * space.roughness(x.u)
        if self.home is not None:
            total += log_leash(space, x.u, self.home)
        return total if self.bias is None else total - self.bias[space.cell(x.u)]


type Function = Callable[[np.ndarray], Evaluation]


def evaluate(space: Space, likelihood: Function, u: np.ndarray) -> Particles:
    """Particles at coordinates u. Those outside the prior cost no call."""
    values = space.values(u)
    log_prior = space.log_prior(u, values)
    needed = np.isfinite(log_prior)
    needed[0] = True
    rows = needed.cumsum() - 1
    found = Evaluation._make(column[rows] for column in likelihood(values[needed]))
    found.violations[np.isnan(found.violations)] = UNUSABLE
    found.violations[np.isinf(found.lnL) & ~found.violations.any(1), 0] = UNUSABLE
    return Particles(u, log_prior, found)


@jax.jit
def _components(q: Mixture, u: Array) -> tuple[Array, Array]:
    """ln q at points [n, D], and their components' shares [n, K]."""
    q, u = jax.tree.map(jnp.float32, (q, u))
    size, power = u.shape[1], (FREEDOM + u.shape[1]) / 2
    norm = gammaln(power) - gammaln(FREEDOM / 2) - size / 2 * np.log(FREEDOM * np.pi)
    parts = q.log_height - power * jnp.log(1 + (q.whitened(u) ** 2).sum(-1) / FREEDOM)
    return jax.nn.logsumexp(parts, axis=-1) + norm, jax.nn.softmax(parts)


def log_q(q: Mixture, u: np.ndarray) -> np.ndarray:
    return np.asarray(_components(q, u)[0])


def _place(q: Mixture, part: np.ndarray, z: np.ndarray) -> np.ndarray:
    return q.mean[part] + np.matvec(q.root[part], z)


def draw(q: Mixture, rng: np.random.Generator, count: int) -> np.ndarray:
    part = rng.choice(len(q.mean), count, p=np.exp(q.log_weight))
    spread = np.sqrt(FREEDOM / rng.chisquare(FREEDOM, (count, 1)))
    return _place(q, part, spread * rng.standard_normal((count, q.mean.shape[1])))


def hop(space: Space, u: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Proposals along a ridge, where the likelihood is often level, and ln of their Jacobian."""
    ridge, spans = np.flatnonzero(space.linear), space.population.mass.spans
    slides = spans and len(space.ends) == 2
    new, jacobian = u.copy(), np.zeros(len(u))
    kind = rng.integers(4 if slides else 2, size=len(u))
    rows = np.flatnonzero(kind == 0)
    new[np.ix_(rows, ridge)] += rng.normal(0, 0.2, (len(rows), 1))
    rows = np.flatnonzero(kind == 1)
    new[rows, rng.choice(ridge, len(rows))] = rng.uniform(-HALF_WIDTH, HALF_WIDTH, len(rows))
    for way, rows in ((1, kind == 2), (-1, kind == 3)) if slides else ():
        width = np.diff(space.log_ends(u[rows])) / spans
        new[rows], jacobian[rows] = space.stretch(u[rows], way * width * np.ones(2))
        new[np.ix_(rows, ridge)] = np.roll(u[np.ix_(rows, ridge)], -way, 1)
    return new, jacobian


@jax.jit
def _accepted(seed: Array, log_ratio: Array) -> Array:
    keys = jax.random.split(jax.random.key(seed), len(log_ratio))
    return jax.vmap(static_binomial_sampling)(keys, log_ratio, log_ratio, log_ratio)[1][0]


def _chosen(accepted: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    return np.where(accepted, new.T, old.T).T


def metropolis[T](
    old: T, new: T, before: np.ndarray, after: np.ndarray, rng: np.random.Generator
) -> tuple[T, np.ndarray]:
    """Rows of `new` with probability exp(after - before), else of `old`; and which were new."""
    with np.errstate(invalid="ignore"):  # from one impossible point to another: refused
        accepted = np.asarray(_accepted(rng.integers(2**31), after - before))
    return jax.tree.map(partial(_chosen, accepted), old, new), accepted


def walk(
    space: Space,
    likelihood: Function,
    target: Target,
    x: Particles,
    q: Mixture,
    steps: np.ndarray,
    shares: Sequence[float],
    rng: np.random.Generator,
) -> Iterator[tuple[Particles, np.ndarray]]:
    """Move every particle again and again, adapting the step sizes [component, kind]."""
    count = len(x.u)
    chances = np.cumsum(np.array(shares) * [1, 1, 1, 1, space.linear.any()])
    density, (here, parts) = target.log_density(space, x), map(np.asarray, _components(q, x.u))
    while True:
        kind = np.searchsorted(chances, chances[-1] * rng.random(count), "right")
        part = (parts.cumsum(1)[:, :-1] < rng.random((count, 1))).sum(1)
        u, reverse = _propose(space, x.u, q, kind, part, steps[part, kind], rng)
        new, (there, new_parts) = evaluate(space, likelihood, u), map(np.asarray, _components(q, u))
        new_density = target.log_density(space, new)
        # Local and fresh moves leave q invariant. A sparse one is symmetric, given its component.
        after = new_density + reverse + np.where(kind <= FRESH, here - there, 0)
        (x, density, here, parts), accepted = metropolis(
            (x, density, here, parts), (new, new_density, there, new_parts), density, after, rng
        )
        tried, taken = (
            np.bincount(len(shares) * part + kind, weights, steps.size).reshape(steps.shape)
            for weights in (None, accepted)
        )
        steps = np.clip(steps * np.exp((taken - ACCEPTANCE * tried) / (tried + 50)), 0.02, 1.5)
        yield x, steps


def _propose(
    space: Space,
    old: np.ndarray,
    q: Mixture,
    kind: np.ndarray,
    part: np.ndarray,
    step: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """New coordinates, and the part of ln of the Hastings ratio that is not a ratio of q."""
    (count, size), u, reverse = old.shape, old.copy(), np.zeros(len(old))
    one: np.ndarray = rng.integers(size, size=len(old))
    reach = np.exp(rng.uniform(-1.5, 1, (count, 1)))
    rows = np.flatnonzero(kind == SINGLE)
    u[rows, one[rows]] += 0.3 * reach[rows, 0] ** 2 * rng.standard_normal(len(rows))
    rows = np.flatnonzero(kind == FRESH)
    u[rows] = draw(q, rng, len(rows))
    if len(rows := np.flatnonzero(kind == HOP)):
        u[rows], reverse[rows] = hop(space, old[rows], rng)

    rows = np.flatnonzero(kind <= SPARSE)
    part, sparse = part[rows], kind[rows] == SPARSE
    z = np.matvec(q.whiten[part], old[rows] - q.mean[part])
    step = np.minimum(step[rows] * rng.lognormal(0, 0.3, len(rows)), 1)[:, None]
    noise, radius = rng.standard_normal(z.shape), FREEDOM + (z**2).sum(1)
    spread = np.sqrt(radius / rng.chisquare(FREEDOM + size, len(rows)))[:, None]
    few = (rng.random(z.shape) < step**2) | (np.arange(size) == one[rows, None])
    local = np.sqrt(1 - step**2) * z + step * spread * noise
    z = np.where(sparse[:, None], z + few * reach[rows] * noise, local)
    u[rows] = _place(q, part, z)
    reverse[rows] = -(FREEDOM + size) / 2 * sparse * np.log((FREEDOM + (z**2).sum(1)) / radius)
    return u, reverse
