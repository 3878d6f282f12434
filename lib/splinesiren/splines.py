"""B-splines in the primary mass, on clamped knots between free end points.

    B(m) = sum_i c_i b_i(m),    p(m) proportional to exp B (log-PDF form) or to B (PDF form)

"n splines" are n free coefficients between two zeroed end elements: n + 2 - degree spans.
"""

from functools import cache
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import optimization_barrier as apart

from .numerics import constant, horner, least
from .population import Model, Params
from .priors import Exponential, Prior, Uniform


def breakpoints(low: Any, high: Any, spans: int, spacing: str) -> Array:
    """The distinct knots, evenly spaced in m ("uniform") or in ln m ("log")."""
    low, high = jnp.float64(low), jnp.float64(high)
    steps = np.linspace(0, 1, spans + 1)
    points = low * (high / low) ** steps if spacing == "log" else low + (high - low) * steps
    return jnp.where(steps == 1, high, points)


def _pieces(breaks: Array, coefficients: Array, degree: int) -> list[Array]:
    """Each span's polynomial in the distance from its left knot: de Boor's rule on polynomials."""
    spans = len(breaks) - 1
    knots = jnp.pad(breaks, degree, mode="edge")
    table: list[list[Any]] = [[coefficients[i : i + spans]] for i in range(degree + 1)]
    for level in range(1, degree + 1):
        for i in range(degree, level - 1, -1):
            left = knots[i : i + spans]
            width = knots[i + 1 + degree - level :][:spans] - left
            steps: list[Any] = [
                (b - a) / width for a, b in zip(table[i - 1], table[i], strict=True)
            ]
            table[i] = [
                old + step * (breaks[:-1] - left) + lower
                for old, step, lower in zip(
                    [*table[i - 1], 0], [*steps, 0], [0, *steps], strict=True
                )
            ]
    return table[degree]


def bspline(x: Array, breaks: Array, coefficients: Array, degree: int) -> Array:
    """B(x) for len(breaks) - 1 + degree coefficients; constant beyond the end points.

    It sums the rise of every span up to x, which on a CPU beats looking up the span of x.
    """
    terms = _pieces(jnp.float64(breaks), jnp.float64(coefficients), degree)
    breaks, terms = constant((breaks, terms), x)
    total, reached = terms[0][0], least(x, breaks[0])
    for span in range(len(breaks) - 1):
        passed, reached = reached, least(x, breaks[span + 1])
        step = reached - passed
        total += step * horner([term[span] for term in terms[1:]], step)
    return total


@cache
def spline_model(
    n: int, *, spacing: str = "log", degree: int = 2, form: str = "log-pdf", pieces: str = "m1"
) -> Model:
    """The mass model with coefficients c1..cn, and pieces polynomial in "m1" or "ln-m1"."""
    names = tuple(f"c{i}" for i in range(1, n + 1))

    def edges(p: Params) -> Array:
        return breakpoints(p["mmin"], p["mmax"], n + 2 - degree, spacing)

    def log_density(m1: Array, z: Array, p: Params) -> Array:
        coefficients = jnp.pad(jnp.array([p[name] for name in names]), 1)
        x, breaks = (m1, edges(p)) if pieces == "m1" else (jnp.log(m1), jnp.log(edges(p)))
        value = bspline(x, breaks, coefficients, degree)
        if form == "pdf":
            value = jnp.log(jnp.where(value > 0, value, 0))
        return jnp.where((m1 >= p["mmin"]) & (m1 <= p["mmax"]), value, -jnp.inf)

    def on_spans(values: Array, places: np.ndarray) -> tuple[Array, Array]:
        steps = np.linspace(0, 1, n + 3 - degree, dtype=values.dtype)
        low, high = values[:2] if spacing == "log" else jnp.exp(values[:2])
        breaks = low + (high - low) * steps
        if (spacing == "log") == (pieces == "m1"):
            breaks = jnp.exp(breaks) if spacing == "log" else jnp.log(breaks)
        terms = apart(_pieces(apart(breaks), jnp.pad(values[2:], 1), degree))
        width = jnp.diff(breaks)[:, None]
        x = breaks[:-1, None] + width * places
        value = horner([term[:, None] for term in terms], width * places) + apart(jnp.log(width))
        x = apart(jnp.log(x)) if pieces == "m1" else x
        return x, value - x if pieces == "m1" else value

    prior: Prior = Exponential() if form == "pdf" else Uniform(-70, 150)
    return Model(
        log_density,
        {"mmin": Uniform(1, 10), "mmax": Uniform(30, 200)} | dict.fromkeys(names, prior),
        edges=edges,
        valid=lambda p: (p["mmin"] > 0) & (p["mmin"] < p["mmax"]),
        ridge=() if form == "pdf" else names,
        on_spans=None if form == "pdf" else on_spans,
        spans=n + 2 - degree if spacing == "log" else 0,
        modes={"mmin": 12, "mmax": 6},  # they slide the knots across the spectrum's features
    )
