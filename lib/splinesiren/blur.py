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

from .numerics import constant, least, legendre
from .population import Model, Params

KERNEL = 0.7  # the Gaussian's width, in steps of the table
FINE = 4  # the finer grids that feed the table and read it
NODES = 800  # at which the model is evaluated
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
        assert self.model.edges
        # Gauss-Legendre nodes crowd towards the model's edges, where a spike can be very thin.
        edges = jnp.log(jnp.sort(jnp.asarray(self.model.edges(p), float)))
        places, weights = legendre(NODES // (len(edges) - 1))
        widths = jnp.diff(edges)[:, None]
        x = jnp.float32(edges[:-1, None] + widths * places).ravel()
        m1, steps = jnp.exp(x), jnp.float32(widths * weights).ravel()
        log_p = apart(self.model.log_density(m1, jnp.zeros_like(m1), constant(dict(p), m1)))
        top = log_p.max()
        mass = jnp.exp(jnp.maximum(log_p - top, -DEPTH)) * m1 * steps

        fine = self.nodes(FINE)
        place = jnp.clip((x - fine[0].item()) * (FINE / self.step), 0, len(fine) - 1.01)
        node, part = apart((place.astype("i4"), place - jnp.floor(place)))
        pairs = (
            jnp.zeros((len(fine), 2), "f4")
            .at[node]
            .add(jnp.stack([mass - mass * part, mass * part], 1))
        )
        kernel = np.exp(-0.5 * ((self.nodes()[:, None] - fine) / (KERNEL * self.step)) ** 2)
        kernel = np.where(kernel > 1e-5, kernel / kernel.sum(0), 0)
        kernel /= self.step * np.exp(self.nodes())[:, None]
        table = jnp.asarray(kernel, "f4") @ (pairs[:, 0] + jnp.roll(pairs[:, 1], 1))
        return table + np.float32(np.exp(-DEPTH)), top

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
