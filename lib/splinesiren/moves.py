"""Metropolis-Hastings moves, guided by a mixture q of Student-t fitted to other particles.

local   a Crank-Nicolson step in every direction of one component
sparse  a random-walk step in a few of that component's directions
fresh   an independent draw from q, which is what crosses between modes
single  a random-walk step in one coordinate, which owes nothing to q
hop     on a ridge: raise every coefficient, redraw one, or slide the knots by a whole span
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.mcmc.proposal import static_binomial_sampling
from jax import Array
from scipy.special import gammaln, ndtri

from .likelihood import Evaluation
from .mixture import Mixture
from .priors import Uniform
from .space import HALF_WIDTH, Space

FREEDOM = 12
LOCAL, SPARSE, FRESH, SINGLE, HOP = range(5)
ACCEPTANCE = np.array([0.25, 0.3, 0, 0, 0])  # sought by the step sizes; the last three have none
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


@dataclass(frozen=True)
class Target:
    """prior x L^beta x exp(-penalty x violation - stiffness x roughness - bias of the cell).

    The posterior has beta = 1, an infinite penalty, and neither stiffness nor bias.
    """

    beta: float = 0.0
    penalty: float = 0.0
    stiffness: float = 0.0
    bias: np.ndarray | None = None

    def log_density(self, space: Space, x: Particles) -> np.ndarray:
        total = x.log_prior - np.where(x.violation > 0, self.penalty, 0) * x.violation
        if self.beta:
            total += self.beta * x.found.lnL
        if self.stiffness:
            total -= self.stiffness * space.roughness(x.u)
        return total if self.bias is None else total - self.bias[space.cell(x.u)]


type Function = Callable[[np.ndarray], Evaluation]


def evaluate(space: Space, likelihood: Function, u: np.ndarray) -> Particles:
    """Particles at coordinates u. Those outside the prior cost no call."""
    log_prior = space.log_prior(u)
    needed = np.isfinite(log_prior)
    needed[0] = True
    found = jax.tree.map(lambda x: x[needed.cumsum() - 1], likelihood(space.values(u[needed])))
    found.violations[np.isnan(found.violations)] = UNUSABLE
    found.violations[np.isinf(found.lnL) & ~found.violations.any(1), 0] = UNUSABLE
    return Particles(u, log_prior, found)


@jax.jit
def _locate(q: Mixture, u: Array, gumbel: Array) -> tuple[Array, Array, Array]:
    """ln q, a component drawn given u, and u in that component's standard coordinates."""
    z, power = q.whitened(u), (FREEDOM + u.shape[1]) / 2
    norm = gammaln(power) - gammaln(FREEDOM / 2) - u.shape[1] / 2 * np.log(FREEDOM * np.pi)
    parts = q.log_height + norm - power * jnp.log(1 + (z**2).sum(-1) / FREEDOM)
    part = (parts + gumbel).argmax(-1)
    return jax.nn.logsumexp(parts, axis=-1), part, z[jnp.arange(len(u)), part]


def log_q(q: Mixture, u: np.ndarray) -> np.ndarray:
    return np.asarray(_locate(q, u, np.zeros((len(u), len(q.mean))))[0])


def _place(q: Mixture, part: np.ndarray, z: np.ndarray) -> np.ndarray:
    return q.mean[part] + np.einsum("nij,nj->ni", q.root[part], z)


def draw(q: Mixture, rng: np.random.Generator, count: int) -> np.ndarray:
    part = rng.choice(len(q.mean), count, p=np.exp(q.log_weight))
    spread = np.sqrt(FREEDOM / rng.chisquare(FREEDOM, (count, 1)))
    return _place(q, part, spread * rng.standard_normal((count, q.mean.shape[1])))


def hop(space: Space, u: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Proposals along a ridge, where the likelihood is often level, and ln of their Jacobian."""
    ridge, spans = np.flatnonzero(space.linear), space.population.mass.spans
    ends = [space.names.index(name) for name in ("mmin", "mmax") if name in space.names]
    slides = spans and len(ends) == 2 and all(isinstance(space.priors[i], Uniform) for i in ends)
    new, jacobian = u.copy(), np.zeros(len(u))
    kind = rng.integers(4 if slides else 2, size=len(u))
    rows = np.flatnonzero(kind == 0)
    new[np.ix_(rows, ridge)] += rng.normal(0, 0.2, (len(rows), 1))
    rows = np.flatnonzero(kind == 1)
    new[rows, rng.choice(ridge, len(rows))] = rng.uniform(-HALF_WIDTH, HALF_WIDTH, len(rows))
    for way, rows in ((1, kind == 2), (-1, kind == 3)) if slides else ():
        masses = space.values(u[rows])[:, ends]
        factor = (masses[:, 1:] / masses[:, :1]) ** (way / spans)
        low, high = np.array([(space.priors[i].low, space.priors[i].high) for i in ends]).T
        share = (factor * masses - low) / (high - low)
        inside = ((share > 0) & (share < 1)).all(1, keepdims=True)
        old, moved = u[np.ix_(rows, ends)], ndtri(share.clip(1e-12, 1 - 1e-12))
        new[np.ix_(rows, ends)] = moved
        new[np.ix_(rows, ridge)] = np.where(inside, np.roll(u[np.ix_(rows, ridge)], -way, 1), 9)
        jacobian[rows] = (np.log(factor) + (moved**2 - old**2) / 2).sum(1)
    return new, jacobian


@jax.jit
def _accept(seed: Array, log_ratio: Array, old: Particles, new: Particles) -> tuple[Any, Array]:
    keys = jax.random.split(jax.random.key(seed), len(log_ratio))
    chosen, (accepted, _, _) = jax.vmap(static_binomial_sampling)(keys, log_ratio, old, new)
    return chosen, accepted


def accept(
    log_ratio: np.ndarray, old: Particles, new: Particles, rng: np.random.Generator
) -> tuple[Particles, np.ndarray]:
    """The Metropolis-Hastings choice for each particle, and whether it was the new one."""
    return jax.device_get(_accept(rng.integers(2**31), log_ratio, old, new))


def move(
    space: Space,
    likelihood: Function,
    target: Target,
    x: Particles,
    q: Mixture,
    steps: np.ndarray,
    shares: Sequence[float],
    rng: np.random.Generator,
) -> tuple[Particles, np.ndarray]:
    """One move of every particle, and the step sizes [component, kind] adapted for the next."""
    count, size = x.u.shape
    chances = np.array(shares) * [1, 1, 1, 1, space.linear.any()]
    rows, kind = np.arange(count), rng.choice(len(shares), count, p=chances / chances.sum())
    here, part, z = jax.device_get(_locate(q, x.u, rng.gumbel(size=(count, len(q.mean)))))
    noise, one = rng.standard_normal(z.shape), rng.integers(size, size=count)
    step = np.minimum(steps[part, kind] * rng.lognormal(0, 0.3, count), 1)[:, None]
    reach = np.exp(rng.uniform(-1.5, 1, (count, 1)))

    radius = FREEDOM + (z**2).sum(1)
    spread = np.sqrt(radius / rng.chisquare(FREEDOM + size, count))[:, None]
    few = rng.random(z.shape) < step**2
    few[rows, one] = True
    local = np.sqrt(1 - step**2) * z + step * spread * noise
    z = np.where(kind[:, None] == SPARSE, z + few * reach * noise, local)
    u = _place(q, part, z)
    u[kind == FRESH] = draw(q, rng, np.sum(kind == FRESH))
    single = kind == SINGLE
    u[single] = x.u[single]
    u[rows[single], one[single]] += (0.3 * reach**2 * noise)[single, 0]

    # Local and fresh moves leave q invariant. A sparse one is symmetric, given its component.
    reverse = np.where(single, 0, here - log_q(q, u))
    reverse -= (kind == SPARSE) * (FREEDOM + size) / 2 * np.log((FREEDOM + (z**2).sum(1)) / radius)
    if (hops := kind == HOP).any():
        u[hops], reverse[hops] = hop(space, x.u[hops], rng)
    new = evaluate(space, likelihood, u)
    with np.errstate(invalid="ignore"):  # from one impossible point to another: refused
        gain = target.log_density(space, new) - target.log_density(space, x) + reverse
    x, accepted = accept(gain, x, new, rng)
    tried, taken = (
        np.bincount(len(shares) * part + kind, weights, steps.size).reshape(steps.shape)
        for weights in (None, accepted)
    )
    return x, np.clip(steps * np.exp((taken - ACCEPTANCE * tried) / (tried + 50)), 0.02, 1.5)
