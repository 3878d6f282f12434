"""The scale-free hierarchical likelihood, with selection effects and its stability cuts.

    w = p(m1) p(q) psi(z) (dVc/dz) / [(1+z)^2 (d dL/dz) prior]
    lnL = sum_i ln(mean_s w_is) - N ln(sum_j w_j / total_generated)
    Neff_i = (sum w)^2 / sum w^2        1 / Neff_inj = sum w^2 / (sum w)^2 - 1 / total_generated
    variance = sum_i (1 / Neff_i - 1 / S_i) + N^2 / Neff_inj

The models' normalisations cancel between events and injections, so they are never computed here.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from . import grid, layout
from .catalog import Catalog
from .cosmology import log_redshift, log_volume
from .grid import Grid
from .layout import Block, Layout
from .numerics import chebyshev, constant, horner
from .population import Params, Population

CHUNK = 512  # points a call; one shape, so one compilation
WIDE = {"xla_cpu_prefer_vector_width": 512}  # AVX-512, where the CPU has it


class Cuts(NamedTuple):
    """The likelihood counts as zero unless all three hold."""

    min_event_neff: float = 10.0
    min_injection_neff: float = 4.0
    """Per event."""
    max_variance: float = float("inf")

    def looser(self, event: float = 1.2) -> "Cuts":
        """Cuts for a stand-in, which must allow whatever the exact likelihood does."""
        return Cuts(self[0] / event, self[1] / 1.2, self[2] * 1.2)


class Evaluation(NamedTuple):
    """The likelihood at one point, or at many along a leading axis."""

    lnL: Any
    """Before the cuts; -inf where the likelihood is zero or cannot be computed."""
    min_event_neff: Any
    injection_neff: Any
    variance: Any
    log_selection: Any
    """ln of the mean injection weight, for the models as they are written (not normalised)."""
    violations: Any
    """[3], how far each of the `Cuts` is from holding, as a sum of log ratios; 0 where it holds."""

    @property
    def passes_cuts(self) -> Any:
        return (self.violations.sum(-1) == 0) & (self.lnL > -np.inf)


def log_weights(population: Population, block: Block, anchors: Array, p: Params) -> Array:
    """ln w of every sample, less its group's `log_scale`."""
    log1pz = log_redshift(anchors, p["H0"], p["Om0"])
    volume = block.interpolation @ log_volume(anchors, log1pz, p["H0"], p["Om0"])
    log1pz = block.interpolation @ log1pz
    scale_factor, p = jnp.exp(-log1pz), constant(dict(p), block.position)
    if population.rate.smooth:
        volume += population.rate.log_density(jnp.float32(1 / scale_factor - 1), p)
    to_terms = chebyshev(log1pz.shape[1])[1]
    terms = jnp.stack([scale_factor, volume], axis=1) @ to_terms
    terms = constant(jnp.float32(terms)[block.interval], block.position)
    scale_factor, total = (
        horner([row[..., k, None] for k in range(len(to_terms))], block.position)
        for row in (terms[:, :, 0], terms[:, :, 1])
    )
    m1, z = block.mass_1 * scale_factor, 1 / scale_factor - 1
    if not population.rate.smooth:
        total += population.rate.log_density(z, p)
    total += population.mass_ratio.log_density(block.mass_ratio, m1, p) + block.log_weight
    return total + population.mass.log_density(m1, z, p)


def sums(population: Population, block: Block, anchors: Array, p: Params) -> tuple[Array, Array]:
    """Each group's ln(mean w) and (sum w)^2 / sum w^2.

    Rows are scaled by their largest weight, so that neither sum can underflow.
    """
    # Without the barrier, XLA computes the weights once for each use.
    log_w = jax.lax.optimization_barrier(log_weights(population, block, anchors, p))
    top = jnp.maximum(log_w.max(-1), -1e30)
    w = jnp.exp(log_w - top[..., None])
    squares = w * w if block.square is None else w * w * block.square
    peak = top.max(-1)
    scale = jnp.exp(top - peak[:, None])
    first = jnp.float64(scale * w.sum(-1)).sum(-1)
    second = jnp.float64(scale**2 * squares.sum(-1)).sum(-1)
    log_mean = jnp.log(first / block.generated) + peak + block.log_scale
    return log_mean, jnp.where(first > 0, first**2 / second, 0)


def evaluate(population: Population, cuts: Cuts, data: Layout | Grid, p: Params) -> Evaluation:
    """The likelihood at one point. Anything that is not a number fails every cut."""
    if isinstance(data, Grid):
        found, ceiling = grid.sums(population, data, p), np.inf
    else:
        found = [sums(population, block, data.anchors, p) for block in data[:2]]
        ceiling = data.ceiling
    (log_mean, neff), (log_selection, found_neff) = found
    count = len(neff)
    terms = log_mean - log_selection
    lnL = jnp.where(terms < jnp.inf, jnp.minimum(terms, ceiling), jnp.nan).sum()
    injection_neff = 1 / jnp.maximum(1 / found_neff - 1 / data.injections.generated, 1e-15)[0]
    variance = (1 / neff - 1 / data.events.generated).sum() + count**2 / injection_neff

    # An event with no weight always fails, by a finite amount that leaves a sampler a slope.
    excess = (
        max(cuts.min_event_neff, 0.5) / jnp.maximum(neff, 1e-2),
        cuts.min_injection_neff * count / jnp.maximum(injection_neff, 1e-2),
        jnp.minimum(variance, 1e9) / cuts.max_variance,
    )
    violations = jnp.array([jnp.log(jnp.maximum(ratio, 1)).sum() for ratio in excess])
    lnL = jnp.where(jnp.isfinite(lnL) & population.valid(p), lnL, -jnp.inf)
    return Evaluation(lnL, neff.min(), injection_neff, variance, log_selection[0], violations)


@partial(jax.jit, static_argnames=("population", "cuts", "together"), compiler_options=WIDE)
def _evaluate_many(
    population: Population,
    cuts: Cuts,
    data: Layout | Grid,
    points: Array,
    count: int,
    together: int,
) -> Array:
    """A row of `Evaluation` for each of the first `count` points, `together` at a time."""

    def one(values: Array) -> Array:
        return jnp.hstack(evaluate(population, cuts, data, population.params(values)))

    def step(i: int, table: Array) -> Array:
        if together == 1:
            return table.at[i].set(one(points[i]))
        rows = jax.vmap(one)(jax.lax.dynamic_slice_in_dim(points, i * together, together))
        return jax.lax.dynamic_update_slice_in_dim(table, rows, i * together, 0)

    return jax.lax.fori_loop(0, -(-count // together), step, jnp.zeros((len(points), 8)))


class Likelihood:
    """A population's likelihood on a catalog: exact, unless `data` holds a stand-in."""

    def __init__(
        self,
        population: Population,
        catalog: Catalog,
        cuts: Cuts,
        data: Layout | Grid | None = None,
    ) -> None:
        self.population, self.catalog, self.cuts = population, catalog, cuts
        if data is None:
            self.events = [layout.by_distance(samples) for samples in catalog.events.values()]
            self.injections = layout.by_distance(catalog.injections.samples)
            self.top = layout.reach([*self.events, self.injections])
            sizes = [samples.size for samples in self.events]
            data = Layout(
                layout.block(self.events, sizes, self.top, 256 if max(sizes) > 256 else 32),
                layout.block(
                    [self.injections], [catalog.injections.total_generated], self.top, 512
                ),
                jnp.asarray(layout.anchors(self.top)),
            )
        self.data: Any = data
        # Points share a pass while their weights fit in a CPU's cache, or in a GPU's memory.
        size = 2**13 if isinstance(data, Grid) else sum(x.position.size for x in data[:2])
        on_cpu = jax.default_backend() == "cpu"
        room = (2**19 if on_cpu else 2**27) // size
        self.together = min(1 << max(room.bit_length() - 1, 0), 64 if on_cpu else CHUNK)

    def __call__(self, points: np.ndarray | Mapping[str, Any]) -> Evaluation:
        """Evaluate at points [n, free parameters], or at columns by name, as NumPy arrays."""
        if isinstance(points, Mapping):
            points = np.column_stack([points[name] for name in self.population.free])
        parts = []
        for start in range(0, len(points), CHUNK):
            chunk = np.asarray(points[start : start + CHUNK], float)
            padded = np.resize(chunk, (CHUNK, chunk.shape[1]))
            table = _evaluate_many(
                self.population, self.cuts, self.data, padded, len(chunk), self.together
            )
            parts.append(np.asarray(table)[: len(chunk)])
        columns = np.concatenate(parts).T
        return Evaluation._make([*columns[:5], columns[5:].T])
