"""A population: models of mass, mass ratio and rate, with the priors on their parameters.

dN / (dm1 dq dVc dt) = R0 p(m1 | z) p(q | m1) psi(z)
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .numerics import log_integral
from .priors import Prior

type Params = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Model:
    """One factor of the population, as a pure JAX function of arrays and parameters `p`.

    A mass model is `log_density(m1, z, p)`, a mass-ratio model `log_density(q, m1, p)` and a rate
    model `log_density(z, p)`. Each may be off by a constant, but not by a function of its second
    argument. Outside its support it is -inf.
    """

    log_density: Callable[..., Array]
    priors: Mapping[str, Prior]
    edges: Callable[[Params], Sequence[Any] | Array] | None = None
    """Masses that enclose the support and mark every jump or narrow feature, for quadrature."""
    valid: Callable[[Params], Any] | None = None
    """Whether a point makes sense. Others have zero prior, and the prior is renormalised."""
    ridge: tuple[str, ...] = ()
    """Log-density coefficients, in order. A fit starts from smooth values and then frees them."""
    spans: int = 0
    """For a ridge on knots that are even in ln m from `mmin` to `mmax`: how many spans."""
    on_spans: Callable[[Array, np.ndarray], tuple[Array, Array]] | None = None
    """For a spline, a quadrature that is quick to differentiate: from (ln mmin, ln mmax, *ridge)
    and even places in (0, 1), ln m1 and ln(density x step in ln m1) across every span."""
    modes: Mapping[str, int] = field(default_factory=dict)
    """Parameters that tell the posterior's modes apart, and into how many bins to cut each."""
    smooth: bool = False
    """For a rate: ln psi bends slowly enough to be interpolated between nearby distances."""


@dataclass(frozen=True, eq=False)
class Population:
    mass: Model
    mass_ratio: Model
    rate: Model
    priors: Mapping[str, Prior]

    @property
    def models(self) -> tuple[Model, Model, Model]:
        return self.mass, self.mass_ratio, self.rate

    @cached_property
    def fixed(self) -> dict[str, float]:
        return {name: x for name, x in self.priors.items() if isinstance(x, int | float)}

    @cached_property
    def free(self) -> tuple[str, ...]:
        return tuple(name for name in self.priors if name not in self.fixed)

    def params(self, values: Array) -> dict[str, Array]:
        """Every parameter by name, from the free ones in order."""
        fixed = {name: jnp.float64(x) for name, x in self.fixed.items()}
        return fixed | dict(zip(self.free, values, strict=True))

    def valid(self, p: Params) -> Array:
        checks = [model.valid(p) for model in self.models if model.valid]
        return jnp.all(jnp.array([True, *checks]))

    def independent(self, p: Params) -> Array:
        """Whether m1 is independent of z, and q of m1."""
        x = jnp.linspace(0.01, 1, 128)
        near, far = (self.mass.log_density(500**x, jnp.full_like(x, z), p) for z in (0, 1))
        light, heavy = (self.mass_ratio.log_density(x, jnp.full_like(x, m), p) for m in (10, 40))
        return jnp.allclose(near, far) & jnp.allclose(light, heavy)

    def log_mass_norm(self, p: Params, z: float = 0.0) -> Array:
        edges = self.mass.edges(p) if self.mass.edges else np.geomspace(0.1, 1000, 200)
        return _log_total(lambda m1: self.mass.log_density(m1, jnp.full_like(m1, z), p), edges)

    def log_ratio_norm(self, p: Params, m1: Any) -> Array:
        edges = np.linspace(1e-9, 1, 41)
        return _log_total(lambda q: self.mass_ratio.log_density(q, jnp.full_like(q, m1), p), edges)

    def log_norm(self, p: Params) -> Array:
        """ln of the constant by which the product of the three models is off."""
        edges = self.mass.edges(p) if self.mass.edges else [1.0, 100.0]
        heaviest = jnp.max(jnp.asarray(edges))
        local = self.rate.log_density(jnp.zeros(()), p)
        return self.log_mass_norm(p) + self.log_ratio_norm(p, heaviest) + local

    def mass_density(self, m1: Any, p: Params, z: float = 0.0) -> Array:
        """p(m1 | z), per solar mass."""
        m1 = jnp.asarray(m1, float)
        return jnp.exp(
            self.mass.log_density(m1, jnp.full_like(m1, z), p) - self.log_mass_norm(p, z)
        )

    def ratio_density(self, q: Any, p: Params, m1: float = 30.0) -> Array:
        """p(q | m1)."""
        q = jnp.asarray(q, float)
        shape = self.mass_ratio.log_density(q, jnp.full_like(q, m1), p)
        return jnp.exp(shape - self.log_ratio_norm(p, m1))

    def rate_evolution(self, z: Any, p: Params) -> Array:
        """psi(z), which is 1 at z = 0."""
        log_psi = self.rate.log_density
        return jnp.exp(log_psi(jnp.asarray(z, float), p) - log_psi(jnp.zeros(()), p))


def _log_total(log_f: Callable[[Array], Array], edges: Any) -> Array:
    edges = jnp.sort(jnp.asarray(edges, float))
    return jax.nn.logsumexp(log_integral(log_f, edges[:-1], edges[1:], 96))
