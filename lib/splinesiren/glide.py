"""Hamiltonian trajectories of a spline's coefficients and end points, with the rest held still.

With the cosmology, rate and mass ratio fixed, every sum over samples is the spectrum's histogram
times one small matrix, so a gradient costs a sixth of a call of the `Grid` that it comes from.
The force only steers, and ignores the cuts: the caller accepts the end point on the true target.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import optimization_barrier as apart

from .grid import DEPTH, Binned, Grid, log_distance_factor, log_ratio
from .population import Params, Population

NODES = 240  # at which the spectrum is evaluated, or 8 a coefficient if that is more


def _responses(population: Population, grid: Grid, p: Params) -> tuple[Array, Array]:
    """What mass in each source-frame bin adds to each event [B, G], and to the selection [2 B]."""
    log1pz, factor = log_distance_factor(population, grid.distance, p)
    factor, ratio = (
        jnp.float32(jnp.exp(x - x.max()))
        for x in (factor - grid.log_volume, log_ratio(population, p) - grid.log_ratio)
    )
    shift = jnp.float32((log1pz - grid.log1pz) / grid.step)[:, None]

    def response(groups: Binned) -> Array:
        count = groups.second.shape[1]
        cells = groups.first.reshape(len(factor), -1, groups.first.shape[1])
        place = jnp.arange(cells.shape[1], dtype="f4") + shift
        low, rows = jnp.floor(place), jax.vmap(partial(jnp.take, axis=0, mode="clip"))
        terms = sum(
            (rows(cells, node.astype("i4")) * (factor[:, None] * share)[..., None]).sum(0)
            for node, share in ((low, low + 1 - place), (low + 1, place - low))
        )
        terms = (terms * (ratio @ groups.regression)).reshape(cells.shape[1], -1, count)
        return jnp.maximum(terms.sum(1), 0.1 * terms[:, 0])

    return response(grid.events), response(grid.injections)[:, 0]


def force(
    population: Population, grid: Grid, names: tuple[str, ...], p: Params
) -> Callable[[Array], Array]:
    """The gradient of lnL in the named parameters: coefficients, or ln of an end point."""
    model, (events, selection) = population.mass, _responses(population, grid, p)
    size, middle, step = len(selection), jnp.float32(grid.middle), jnp.float32(grid.step)

    count = max(NODES // len(model.ridge), 8)
    places = (np.arange(count, dtype="f4") + 0.5) / count
    every = ("mmin", "mmax", *model.ridge)
    start = jnp.array([jnp.log(p["mmin"]), jnp.log(p["mmax"]), *map(p.get, model.ridge)], "f4")

    def nodes(z: Array) -> tuple[Array, Array]:
        assert model.on_spans
        if names != every:
            z = start.at[np.array([every.index(name) for name in names])].set(z)
        x, log_f = model.on_spans(z, places)
        return ((x - middle) / step + size / 2).ravel(), log_f.ravel()

    def gradient(z: Array) -> Array:
        (place, log_f), back = jax.vjp(nodes, z)
        place, log_f = apart((place.clip(0, size - 1.01), log_f))
        mass = apart(jnp.exp(jnp.maximum(log_f - log_f.max(), -DEPTH)))
        node, upper = place.astype("i4"), place - jnp.floor(place)
        # A complex number carries two bins at once, which halves the scatters and gathers.
        shares = jax.lax.complex(mass * (1 - upper), mass * upper)
        table = jnp.zeros(size, "c8").at[node].add(shares, mode="promise_in_bounds")
        table = apart(table.real + jnp.pad(table.imag[:-1], (1, 0)))
        gain = events @ apart(1 / (table[size // 4 : -size // 4] @ events + 1e-20))
        gain = jnp.pad(gain, size // 4) - events.shape[1] * selection / (table @ selection + 1e-20)
        gain = apart(jax.lax.complex(gain[:-1], jnp.diff(gain)))
        gain = apart(gain.at[node].get(mode="promise_in_bounds"))
        return back(apart((mass * gain.imag, mass * (gain.real + upper * gain.imag))))[0]

    return gradient


@partial(jax.jit, static_argnames=("population", "names"))
def trajectories(
    population: Population,
    names: tuple[str, ...],
    grid: Grid,
    box: Array,
    dials: tuple[Array, Array, Array, Array],
    steps: int,
    starts: tuple[Array, Array, Array, Array],
) -> tuple[Array, Array]:
    """Positions and momenta after leapfrog steps that bounce off the walls of `box` [2, names].

    `starts` holds every free parameter, and the position, momentum and step size in `names`, with
    a row for each trajectory. `dials` are the target's beta and stiffness, and the strength and
    centre of a spring on the end points.
    """
    (low, high), (beta, stiffness, spring, home) = box, dials
    ends = len(home)

    def one(start: tuple[Array, Array, Array, Array]) -> tuple[Array, Array]:
        values, z, v, size = start
        gradient = force(population, grid, names, population.params(values))

        def leap(i: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            z, v = state
            bend = jnp.diff(jnp.pad(jnp.diff(z[ends:]), 1))
            prior = jnp.concatenate([1 + spring * (home - z[:ends]), stiffness * bend])
            v += jnp.where(i % steps == 0, size / 2, size) * (beta * gradient(z) + prior)
            z += jnp.where(i == steps, 0, size) * v
            wall = jnp.clip(z, low, high)
            return 2 * wall - z, jnp.where(wall == z, v, -v)

        return jax.lax.fori_loop(0, steps + 1, leap, (z, v))

    return jax.lax.map(one, starts)
