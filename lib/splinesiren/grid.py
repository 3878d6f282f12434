"""The sums over samples as one matrix product, on a grid in mass and distance.

Samples are spread over bins of ln m1, at a reference cosmology, and over slices of distance.
Another cosmology only slides the spectrum along each slice. Events and injections share the grid,
so its errors are those of a slightly blurred population, and largely cancel.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import optimization_barrier as apart

from .cosmology import log_redshift, log_volume
from .numerics import constant, least, legendre
from .population import Model, Params, Population

FINE = 4  # steps of the spectrum's table in a bin
NODES = 640  # at which the spectrum is evaluated
DEPTH = 30  # below its peak by more than this in the log, a density is level
RATIOS = np.linspace(0.02, 1 - 1e-6, 36)


class Binned(NamedTuple):
    """G groups of samples, on J slices of the B bins in the middle of the grid."""

    first: Any  # [J x B, K x G], sums of the reference weight times each of K polynomials in q
    second: Any  # [J x B, G], sums of its square
    regression: Any  # [RATIOS, K x G], from a function of q to its terms in those polynomials
    average: Any  # [RATIOS, G], from a function of q to its mean under the squared weights
    log_scale: Any  # [G]
    generated: Any  # [G], the count by which a group's sum is divided


class Grid(NamedTuple):
    events: Binned
    injections: Binned
    distance: Any  # [J]
    log1pz: Any  # [J], at the reference cosmology
    log_volume: Any  # [J], the reference for `log_distance_factor`
    log_ratio: Any  # [RATIOS], the reference for ln p(q)
    middle: Any  # ln m1
    step: Any


def log_distance_factor(population: Population, distance: Any, p: Params) -> tuple[Array, Array]:
    """ln(1+z), and ln of the part of a weight that depends on distance alone."""
    log1pz = apart(log_redshift(distance, p["H0"], p["Om0"]))
    rate = population.rate.log_density(jnp.exp(log1pz) - 1, p)
    return log1pz, rate + log_volume(distance, log1pz, p["H0"], p["Om0"])


def log_ratio(population: Population, p: Params) -> Array:
    q = jnp.asarray(RATIOS, "f4")
    return population.mass_ratio.log_density(q, jnp.full_like(q, 30), constant(dict(p), q))


def _scaled(log_x: Array) -> tuple[Array, Array]:
    """x over its largest value, and ln of that."""
    log_x = apart(log_x)
    return apart(jnp.exp(jnp.float32(-least(log_x.max() - log_x, DEPTH)))), log_x.max()


def _spectrum(model: Model, p: Params, start: Array, step: Array, bins: int) -> tuple[Array, Array]:
    """[2, FINE, bins]: the density and its square, averaged over a bin at each offset; and ln of
    the factor by which the density is scaled down."""
    assert model.edges
    # Gauss-Legendre nodes crowd towards the model's edges, where a spike can be very thin.
    edges = jnp.log(jnp.sort(jnp.asarray(model.edges(p), float)))
    places, weights = (jnp.asarray(x, "f4") for x in legendre(max(NODES // (len(edges) - 1), 2)))
    edges, start, step = constant((edges, start, step), weights)
    widths = jnp.diff(edges)[:, None]
    x, share = apart((edges[:-1, None] + widths * places, widths * weights / step))
    x, share = x.ravel(), share.ravel()
    m1 = apart(jnp.exp(x))
    density, top = _scaled(model.log_density(m1, jnp.zeros_like(m1), constant(dict(p), m1)))

    size = FINE * (bins + 2)
    node = jnp.clip((x - start) * (FINE / step) + FINE + 0.5, 0, size - 1).astype("i4")
    # One complex scatter is faster than two real ones.
    node, terms = apart((node, jax.lax.complex(*apart((share * density, share * density**2)))))
    table = jnp.zeros(size, "c8").at[node].add(terms, mode="promise_in_bounds")
    table = apart(jnp.stack([table.real, table.imag]))
    table = sum(
        (1 - abs(i - FINE) / FINE) * table[:, i : i + FINE * bins] for i in range(1, 2 * FINE)
    )
    # A spike much thinner than a bin falls between an event's samples, and leaves its size alone.
    table = apart(table)
    table = jnp.stack([table[0], least(table[1], 2 * table[0] ** 2)])
    return apart(table).reshape(2, bins, FINE).mT, top


def sums(population: Population, grid: Grid, p: Params) -> list[tuple[Array, Array]]:
    """For the events and the injections, each group's ln(mean w) and (sum w)^2 / sum w^2."""
    log1pz, factor = log_distance_factor(population, grid.distance, p)
    factor, top = _scaled(factor - grid.log_volume)
    ratio, ratio_top = _scaled(log_ratio(population, p) - grid.log_ratio)
    bins = len(grid.injections.second) // len(factor)
    spare = bins // 8  # on each side, for the spectrum to slide into
    start = grid.middle - (bins / 2 + spare) * grid.step
    table, mass_top = _spectrum(population.mass, p, start, grid.step, bins + 2 * spare)
    table = apart(table)
    offset = jnp.rint(FINE * (spare + (grid.log1pz - log1pz) / grid.step)).astype("i4")

    def slid(offset: Array) -> Array:
        return jax.lax.dynamic_slice(
            table, (jnp.int32(0), offset % FINE, offset // FINE), (2, 1, bins)
        )[:, 0]

    cells = apart(jax.vmap(slid, out_axes=1)(offset.clip(0, 2 * FINE * spare)))
    found = []
    for groups in (grid.events, grid.injections):
        edge = (bins - len(groups.second) // len(factor)) // 2
        density, square = cells[:, :, edge : bins - edge]
        first = apart((density * factor[:, None]).ravel()) @ groups.first
        second = apart((square * factor[:, None] ** 2).ravel()) @ groups.second
        first = apart(first).reshape(-1, len(second))
        terms = first * (ratio @ groups.regression).reshape(first.shape)
        total = jnp.maximum(terms.sum(0), 0.3 * terms[0])
        second *= ratio**2 @ groups.average
        neff = jnp.where(second > 0, total / second * total, 0)
        log_mean = apart(jnp.log(total)) + groups.log_scale + (top + ratio_top + mass_top)
        found.append((log_mean, jnp.float64(neff)))
    return found
