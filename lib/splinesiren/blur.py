"""A mass model blurred to the resolution of merged samples, as a table in ln m1.

A peak narrower than the gaps between merged points hits or misses them at random, and a sampler
climbs that noise. Blurring removes it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import optimization_barrier as apart

from .numerics import constant, least
from .population import Model, Params

KERNEL = 0.7  # the Gaussian's width, in steps of the table
FINE = 6  # values of the model to one of the table
DEPTH = 40  # below its peak by more than this in the log, a density is level

type LogMass = Callable[[Array], Array]


@dataclass(frozen=True)
class Blur:
    """A mass model at z = 0, between masses that enclose its support, in steps of ln m1."""

    model: Model
    low: float
    high: float
    step: float

    def nodes(self, per_step: int = 1) -> np.ndarray:
        ends = np.log(self.low) - 3 * self.step, np.log(self.high) + 4 * self.step
        return np.arange(*ends, self.step / per_step)

    def table(self, p: Params) -> tuple[Array, Array]:
        """The blurred density at the nodes, and ln of the factor by which it is scaled down."""
        fine = self.nodes(FINE)
        offset = self.nodes()[:, None] - fine
        kernel = np.exp(-0.5 * (offset / (KERNEL * self.step)) ** 2)
        kernel = np.where(kernel > 1e-5, kernel / kernel.sum(0) / FINE * np.exp(-offset), 0)
        m1 = jnp.asarray(np.exp(fine), "f4")
        log_p = self.model.log_density(m1, jnp.zeros_like(m1), constant(dict(p), m1))
        top = jnp.maximum(log_p.max(), -1e30)
        sharp = jnp.exp(jnp.maximum(log_p - top, -DEPTH))
        return jnp.asarray(kernel, "f4") @ sharp, top

    def log_mass(self, p: Params) -> LogMass:
        """The blurred ln p(m1). Look-ups are slow, so each mass makes one, in a finer table."""
        (table, top), way = apart(self.table(p)), np.arange(0.5, FINE, dtype="f4") / FINE
        table = apart(jnp.log(table[:-1, None] + way * jnp.diff(table)[:, None]).ravel() + top)

        def log_density(m1: Array) -> Array:
            place = (jnp.log(m1) - self.nodes()[0].item()) * (FINE / self.step)
            place = least(jnp.where(place > 0, place, 0), len(table) - 1).astype("i4")
            # Fused with the look-up, the arithmetic around it would not be vectorised.
            found = table.at[apart(place.ravel())]
            values = found.get(mode="promise_in_bounds", wrap_negative_indices=False)
            return apart(values).reshape(m1.shape)

        return log_density
