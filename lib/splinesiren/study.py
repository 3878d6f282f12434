"""What a chapter stands on: its parameters, the fits that they imply, and its figures and prose."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from . import plots
from .analysis import TABLE, Analysis, as_published, load_analysis, published
from .errors import InputError, unknown
from .files import DATA, digest
from .result import Result, load_result
from .store import converged_fits

MAIN = {"astrophysics": "{}", "cosmology": "{}-cosmo", "subpopulation": "low-{}-cosmo"}
MODELS = {"astrophysics": "log-10", "cosmology": "log-10", "subpopulation": "uniform-4"}


@dataclass(frozen=True)
class Study:
    """With the defaults, the published results are read. With any change, fits are made anew."""

    events: str = "embedded"
    injections: str = "embedded"
    exclude: Sequence[str] | str = ()
    priors: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    splines: int | None = None
    spacing: str | None = None
    degree: int = 2
    output: str = "results"
    """The folder that gets `figures/`."""
    fits: str = "results"
    """The folder that keeps new fits."""

    def __post_init__(self) -> None:
        if type(self.seed) is not int or self.seed < 0:
            raise InputError(f"seed must be a whole number, 0 or more, not {self.seed!r}")
        model = {key: x for key in ("splines", "spacing", "degree") if (x := getattr(self, key))}
        known = {"c", *Analysis().updated(model).population.priors}
        if not isinstance(self.priors, Mapping):
            raise InputError("priors must be a table, as in '{H0 = [20, 140]}'")
        for name in set(self.priors) - known:
            raise unknown("parameter", name, sorted(known))

    def main(self, chapter: str) -> str:
        """The name of the analysis that a chapter is mainly about."""
        spacing, splines = MODELS[chapter].split("-")
        model = (
            f"{'cubic-' * (self.degree == 3)}{self.spacing or spacing}-{self.splines or splines}"
        )
        return MAIN[chapter].format(model)

    def is_published(self, chapter: str) -> bool:
        data = self.events, self.injections, len(self.exclude), len(self.priors), self.seed
        same_model = chapter not in MAIN or self.main(chapter) == Study().main(chapter)
        return same_model and data == ("embedded", "embedded", 0, 0, 0)

    def analysis(self, name: str) -> Analysis:
        """A named analysis on this study's data, with those of its priors that apply."""
        free = {"c", *load_analysis(name).population.free}
        priors = {key: value for key, value in self.priors.items() if key in free}
        data = {"events": self.events, "injections": self.injections, "exclude": self.exclude}
        return load_analysis(name, priors=priors, **data)

    def needs(self, *chapters: str) -> dict[Path, Analysis]:
        """The fits behind some chapters, by file. A rerun fits only their main analyses."""
        jobs: dict[Path, Analysis] = {}
        for chapter in chapters:
            if self.is_published(chapter):
                jobs |= {DATA / "results" / f"{x}.h5": as_published(x) for x in published(chapter)}
            elif chapter in MAIN:
                analysis = self.analysis(self.main(chapter))
                key = digest(analysis.settings(), self.seed)[:8]
                jobs[Path(self.fits) / f"{analysis.name}-{key}.h5"] = analysis
        return jobs

    def results(self, *chapters: str) -> dict[str, Result]:
        """The results of some chapters, or of all, by name."""
        chapters = chapters or tuple(TABLE["published"])
        new = self.needs(*(chapter for chapter in chapters if not self.is_published(chapter)))
        converged_fits(new, seed=self.seed)
        return {
            job.name: load_result(path).trusted() for path, job in self.needs(*chapters).items()
        }

    def note_pending(self, chapter: str) -> None:
        """Name the analyses that a chapter would show, if they had been fitted."""
        names = [f"`{x}`" for x in TABLE["published"][chapter] if x in TABLE["pending"]]
        if names and self.is_published(chapter):
            note(f"This edition has no converged fit of {', '.join(names)}.")

    def describe(self) -> None:
        """Show the values that the chapter ran with."""
        values = {key: x for key, x in asdict(self).items() if key not in ("output", "fits")}
        values |= {key: Path(values[key]).name for key in ("events", "injections")}
        shown = [f"{key} = {text(json.dumps(x))}" for key, x in values.items() if x or x == 0]
        note(f"Run with {', '.join(shown)}.")

    def show(
        self, fig: Figure, name: str, caption: str, alt: str, data: str, numbers: Mapping[str, Any]
    ) -> None:
        """Write a figure and the curves in it to figures/, and put it on the page."""
        stem = Path(self.output) / "figures" / name
        png = plots.save(fig, stem, data)[0]
        lines = ["curve,x,statistic,value"]
        for curve, columns in numbers.items():
            for statistic in (key for key in columns if key != "x"):
                rows = zip(columns["x"], columns[statistic], strict=True)
                lines += [f"{curve},{x:.5g},{statistic},{value:.4g}" for x, value in rows]
        stem.with_suffix(".csv").write_text("\n".join(lines) + "\n")
        links = ", ".join(f"[{x.upper()}]({stem}.{x})" for x in ("pdf", "csv"))
        links = f"[{links}.]{{.content-visible when-format='html'}}"
        say(
            f'![{caption} Data: {text(data)}. {links}]({png}){{#{name} fig-alt="{alt}" width=100%}}'
        )


def say(markdown: str) -> None:
    """Put computed prose on the page."""
    from IPython.display import Markdown, display

    display(Markdown(markdown))


def note(markdown: str) -> None:
    say(f"::: {{.callout-note appearance='minimal'}}\n{markdown}\n:::")


def text(words: object) -> str:
    """Words that Markdown, Quarto and HTML all leave as they are."""
    return re.sub(r"[^\w .,;()=/+-]|_", lambda match: f"&#{ord(match[0])};", str(words))


def table(name: str, caption: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    lines = [header, [":--"] * len(header), *rows]
    body = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
    body = body.replace(" ± ", "&nbsp;±&nbsp;")
    say(f"{body}\n\n: {caption} {{#tbl-{name}}}")


def quoted(result: Result, name: str, digits: int = 1) -> str:
    """A median and 68% interval, as mathematics; or the value at which it is fixed."""
    if name in result.analysis.population.fixed:
        return f"{result.analysis.population.fixed[name]:g} (fixed)"
    median, low, high = result.interval(name).values()
    return f"${median:.{digits}f}^{{+{high - median:.{digits}f}}}_{{-{median - low:.{digits}f}}}$"


def sigma(result: Result, name: str = "H0") -> float:
    """Half the 68% interval."""
    _, low, high = result.interval(name).values()
    return (high - low) / 2


def shift(result: Result, base: Result, name: str = "H0") -> float:
    """How far the median is from that of `base`, in its sigma."""
    return (np.median(result[name]) - np.median(base[name])) / sigma(base, name)


def precision(result: Result, name: str = "H0") -> float:
    """Half the 68% interval, over the median."""
    return sigma(result, name) / result.interval(name)["median"] if name in result.samples else 0


def log_bayes(result: Result, base: Result, *, stable: bool = False) -> tuple[float, float]:
    """ln of the Bayes factor and its error: under the full prior, or within its stable part."""
    signs = {"lnZ": 1, "ln_stable_fraction": -int(stable)}
    a, b = result.diagnostics, base.diagnostics
    value = sum(sign * (a[key] - b[key]) for key, sign in signs.items())
    errors = [sign * x[f"{key}_error"] for key, sign in signs.items() for x in (a, b)]
    return value, float(np.linalg.norm(errors)) * (result is not base)


def evidence_note(result: Result, base: Result) -> str:
    """The Bayes factor and best likelihood, for a corner of a panel."""
    best = result.diagnostics["lnL_max"] - base.diagnostics["lnL_max"]
    return f"ln B = {log_bayes(result, base, stable=True)[0]:.1f}\nbest ln L = {best:.1f}"


def savage_dickey(result: Result, point: Mapping[str, float]) -> tuple[float, float]:
    """ln of the posterior's density over a uniform prior's near a point, and its error."""
    inside, share = np.ones(len(result["lnL"]), bool), 1.0
    for name, value in point.items():
        low, high = result.settings["priors"][name]
        reach = min(0.6 * sigma(result, name), value - low, high - value)
        inside &= np.abs(result[name] - value) < reach
        share *= 2 * reach / (high - low)
    found = inside.mean()
    return np.log(found / share), np.sqrt((1 - found) / found / result.diagnostics["ess"])
