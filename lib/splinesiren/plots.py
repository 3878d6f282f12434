"""The figures' one style and their building blocks. Colours are Okabe and Ito's."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.ndimage import gaussian_filter1d

from . import curves
from .result import Result

COLOURS = BLUE, ORANGE, GREEN, PINK, SKY, AMBER = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#56B4E9", "#E69F00"
)  # fmt: skip
LABELS = {
    "H0": r"$H_0$ [km s$^{-1}$ Mpc$^{-1}$]",
    "Om0": r"$\Omega_{m,0}$",
    "gamma": r"$\gamma$",
    "mmin": r"$m_\mathrm{min}$ [$M_\odot$]",
    "mmax": r"$m_\mathrm{max}$ [$M_\odot$]",
    "mu_q": r"$\mu_q$",
    "sigma_q": r"$\sigma_q$",
}
MASS_LABEL = r"$m_1$ [$M_\odot$]"
DENSITY_LABEL = r"$p(m_1)$ [$M_\odot^{-1}$]"
STYLES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "savefig.dpi": 170,
}


def blank(height: float) -> Figure:
    """A figure as wide as a page."""
    mpl.rcParams.update(STYLE)
    return Figure(figsize=(7, height), layout="constrained")


def figure(
    rows: int = 1, columns: int = 1, height: float = 3.0, **options: Any
) -> tuple[Figure, Any]:
    fig = blank(height)
    return fig, fig.subplots(rows, columns, **options)


def _plain(text: str) -> str:
    return text.replace("$", r"\$")


def band(
    ax: Axes, x: np.ndarray, rows: np.ndarray, colour: str, label: str = "", outline: str = ""
) -> dict[str, np.ndarray]:
    """The median with 68% and 90% bands, or the 68% band alone in the line style `outline`."""
    levels = np.quantile(rows, [0.05, 0.16, 0.5, 0.84, 0.95], axis=0)
    if outline:
        ax.plot(x, levels[1], outline, color=colour, lw=0.9, label=_plain(label))
        ax.plot(x, levels[3], outline, color=colour, lw=0.9)
    else:
        ax.fill_between(x, levels[0], levels[4], color=colour, alpha=0.15, lw=0)
        ax.fill_between(x, levels[1], levels[3], color=colour, alpha=0.3, lw=0)
        ax.plot(x, levels[2], color=colour, lw=1.3, label=_plain(label))
    return {"x": x} | dict(zip(("q05", "q16", "median", "q84", "q95"), levels, strict=True))


def mass_axis(ax: Axes, low: float = 4, high: float = 130) -> None:
    ticks = [x for x in (2, 5, 7, 10, 15, 20, 35, 50, 70, 100, 200) if low <= x <= high]
    ticks = [x for x in ticks if x not in (7, 15, 35, 70) or high / low < 10]
    ax.set(xscale="log", xlim=(low, high), xlabel=MASS_LABEL)
    ax.set_xticks(ticks, map(str, ticks))
    ax.set_xticks([], minor=True)


def spectrum(
    ax: Axes, result: Result, colour: str = BLUE, outline: str = "", label: str | None = None
) -> dict[str, np.ndarray]:
    """p(m1) on logarithmic axes."""
    label = result.name if label is None else label
    numbers = band(ax, curves.MASSES, curves.mass_spectrum(result), colour, label, outline)
    if not outline:
        shown = curves.MASSES[numbers["q84"] > 1e-4]
        mass_axis(ax, *((min(4, shown[0]), 1.2 * shown[-1]) if len(shown) else ()))
        ax.set(yscale="log", ylim=(2e-5, 5), ylabel=DENSITY_LABEL)
    return numbers


def marginal(
    ax: Axes,
    result: Result,
    name: str,
    colour: str = BLUE,
    style: Any = "-",
    label: str | None = None,
) -> dict[str, np.ndarray]:
    """One parameter's posterior: a smoothed histogram, reflected at the prior's edges."""
    samples, prior = result.trusted()[name], result.settings["priors"].get(name)
    wide = samples.min() - samples.std(), samples.max() + samples.std()
    ends = prior if isinstance(prior, list) else wide
    density, edges = np.histogram(samples, 200, tuple(np.clip(wide, *ends)), density=True)
    density = gaussian_filter1d(density, 0.25 * samples.std() / (edges[1] - edges[0]))
    x = (edges[1:] + edges[:-1]) / 2
    label = _plain(result.name if label is None else label)
    ax.plot(x, density, ls=style, color=colour, label=label)
    ax.set(xlabel=LABELS.get(name, _plain(name)), xlim=ends, yticks=[])
    ax.spines["left"].set_visible(False)
    ax.set_ylim(0, max(ax.get_ylim()[1] * (len(ax.lines) > 1), 1.05 * density.max()))
    return {"x": x, "density": density}


def corner_axes(
    fig: Any, results: Mapping[str, Result], names: Sequence[str], truth: Mapping[str, float] = {}
) -> dict[str, Any]:
    """Fill a figure with the 68% and 90% regions of `names`, for each result by colour."""
    from corner import hist2d

    axes, numbers = fig.subplots(len(names), len(names), squeeze=False, sharex="col"), {}
    columns = {x: [each[x] for each in results.values() if x in each.samples] for x in names}
    limits = {x: np.quantile(np.concatenate(y), [0.002, 0.998]) for x, y in columns.items()}
    for (row, y), (column, x) in product(enumerate(names), repeat=2):
        ax = axes[row, column]
        ax.set_visible(column <= row)
        for (colour, result), style in zip(results.items(), STYLES, strict=False):
            if column > row or not {x, y} <= set(result.samples):
                continue
            if x == y:
                numbers[f"{result.name} {x}"] = marginal(ax, result, x, colour, style)
            else:
                bare = dict.fromkeys(("plot_datapoints", "plot_density"), False)
                lines = {"colors": colour, "linestyles": style, "linewidths": 1}
                hist2d(
                    result[x], result[y], ax=ax, levels=(0.68, 0.9), smooth=1.2, quiet=True,
                    no_fill_contours=True, contour_kwargs=lines, **bare,
                )  # fmt: skip
        if x in truth:
            ax.axvline(truth[x], color="k", lw=0.7, ls="--")
        if x != y:
            ax.set(ylim=limits[y], ylabel=LABELS.get(y, _plain(y)))
            if y in truth:
                ax.axhline(truth[y], color="k", lw=0.7, ls="--")
        ax.set(xlim=limits[x], xlabel=LABELS.get(x, _plain(x)))
        ax.locator_params("x" if x == y else "both", nbins=3, steps=[1, 2, 5, 10])
        ax.label_outer()
    handles = [
        Line2D([], [], color=colour, ls=style, label=_plain(result.name))
        for (colour, result), style in zip(results.items(), STYLES, strict=False)
    ]
    fig.legend(handles=handles, loc="upper right")
    return numbers


def corner_plot(results: Mapping[str, Result], names: Sequence[str]) -> Figure:
    fig = blank(1.2 * len(names) + 1.5)
    fig.set_figwidth(fig.get_figheight())
    corner_axes(fig, results, names)
    return fig


def spacings(results: Sequence[Result], notes: Mapping[str, str]) -> tuple[Figure, dict[str, Any]]:
    """A row for each number of splines: the spectrum on uniform and on log knots, and H0."""
    sizes, numbers = sorted({x.settings["splines"] for x in results}), {}
    shape = {"width_ratios": [5, 5, 4], "squeeze": False, "sharex": "col"}
    fig, axes = figure(len(sizes), 3, 0.7 + 1.45 * len(sizes), **shape)
    for ax in axes[:, :2].flat:
        ax.set(yscale="log", ylim=(2e-5, 5), ylabel=DENSITY_LABEL)
    for result in results:
        row, log = (
            axes[sizes.index(result.settings["splines"])],
            result.settings["spacing"] == "log",
        )
        ax, colour, style = (row[1], BLUE, "-") if log else (row[0], ORANGE, "--")
        numbers[result.name] = spectrum(ax, result, colour)
        ax.set_title(result.name, loc="left", size=8)
        ax.text(
            1, 1, notes.get(result.name, ""), transform=ax.transAxes, ha="right", va="top", size=7
        )
        if "H0" in result.samples:
            numbers[f"{result.name} H0"] = marginal(row[2], result, "H0", colour, style)
    for row in axes:
        row[2].axvline(70, color="0.4", lw=0.7, ls=":")
        for ax in row[:2]:
            if not ax.lines:
                ax.text(0.5, 0.5, "not fitted", transform=ax.transAxes, ha="center", color="0.4")
            mass_axis(ax)
        for ax in row:
            ax.label_outer()
    return fig, numbers


def save(fig: Figure, stem: Path, data: str = "") -> list[Path]:
    """Write a figure as PNG and PDF, marked with the data behind it."""
    if data:
        fig.text(1, 0, f"Data: {_plain(data)}", ha="right", va="top", size=7, color="0.35")
    stem.parent.mkdir(parents=True, exist_ok=True)
    paths = [stem.with_name(f"{stem.name}.{kind}") for kind in ("png", "pdf")]
    fig.savefig(paths[0], bbox_inches="tight")
    fig.savefig(paths[1], bbox_inches="tight", metadata={"CreationDate": None})
    return paths


def overview(result: Result, folder: Path, stem: str) -> list[Path]:
    """The mass spectrum, and the corner plot of all but the spline's coefficients."""
    fig, ax = figure()
    spectrum(ax, result)
    ax.legend()
    names = [name for name in result.samples if not (name[0] == "c" and name[1:].isdigit())]
    data = result.provenance["data"]
    paths = save(fig, folder / f"{stem}-spectrum", data)
    return paths + save(
        corner_plot({BLUE: result}, names or list(result.samples)), folder / f"{stem}-corner", data
    )
