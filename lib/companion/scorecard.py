"""The paper's claims beside our results, with verdicts by fixed rules."""

import tomllib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from splinesiren.files import DATA
from splinesiren.result import Result
from splinesiren.study import log_bayes, precision

from .claims import CLAIMS, Verdict, feature_share, judged, log_bayes_verdict

PAPER = tomllib.loads((DATA / "paper.toml").read_text())
SECTIONS, NO_FIT = ("II", "III", "IV", "V", "B", "C", "D"), "no converged fit"
RULES = (
    "An interval *agrees* if our median is within half of the paper's sigma and our width within "
    "30% of its width, and a precision if it is within 30%. A Bayes factor agrees if the "
    "logarithms, for the prior renormalised to the stable region, are within 1 of each other, and "
    "is *unresolved* if our error spans that limit. A best likelihood agrees within 3. A feature "
    "agrees if at least 90% of the posterior has it, *differs* if at most 10% does, and is "
    "otherwise unresolved. Other rules are in brackets. A claim about an analysis of which we "
    "have no converged fit is unresolved."
)


class Row(NamedTuple):
    claim: str
    section: str
    paper: str
    ours: str
    verdict: str


def _interval(parameter: str, median: float, plus: float, minus: float, result: Result) -> Verdict:
    ours, low, high = result.interval(parameter).values()
    sigma = (plus + minus) / 2
    close = abs(ours - median) < sigma / 2 and abs((high - low) / 2 / sigma - 1) < 0.3
    return f"{ours:.2f} +{high - ours:.2f} -{ours - low:.2f}", judged(close)


def _precision(theirs: float, result: Result) -> Verdict:
    return f"{precision(result):.0%}", judged(abs(precision(result) / theirs - 1) < 0.3)


def _feature(kind: str, low: float, high: float, result: Result) -> Verdict:
    share = feature_share(result, kind, low, high)
    return f"{share:.0%} of samples", judged(share >= 0.9, 0.1 < share < 0.9)


def _evidence(theirs: float, result: Result, base: Result) -> Verdict:
    return log_bayes_verdict(theirs, *log_bayes(result, base, stable=True))


def _best(theirs: float, result: Result, base: Result) -> Verdict:
    ours = result.diagnostics["lnL_max"] - base.diagnostics["lnL_max"]
    return f"{ours:.1f}", judged(abs(ours - theirs) < 3)


def _checks() -> Iterator[tuple[str, str, str, list[str], Callable[..., Verdict]]]:
    """Each claim's words, section and published value, the analyses that test it, and the test."""
    for section, name, parameter, *x in PAPER["intervals"]:
        theirs = "{:.2f} +{:.2f} -{:.2f}".format(*x)
        yield f"{parameter} in {name}", section, theirs, [name], partial(_interval, parameter, *x)
    for section, name, x in PAPER["precisions"]:
        yield f"precision of H0 in {name}", section, f"{x:.0%}", [name], partial(_precision, x)
    for kind, low, high in PAPER["features"]:
        claim = f"a {kind} between {low} and {high} Msun in log-10"
        theirs = "seen" if kind == "peak" else "possible"
        yield claim, "III", theirs, ["log-10"], partial(_feature, kind, low, high)
    factors = [("B", name, "log-10", x) for name, (x, _) in PAPER["table"].items()]
    for section, name, base, x in (*PAPER["factors"], *factors):
        if name != base:
            claim = f"ln B of {name} over {base}"
            yield claim, section, f"{x:.1f}", [name, base], partial(_evidence, x)
    for name, (_, x) in PAPER["table"].items():
        if name != "log-10":
            claim = f"best lnL of {name} over log-10"
            yield claim, "B", f"{x:.1f}", [name, "log-10"], partial(_best, x)
    yield from CLAIMS


def scorecard(results: Mapping[str, Result]) -> list[Row]:
    """A row for each of the paper's claims, in the order of its sections."""
    rows = [
        Row(x, section, "stated", why, "not testable") for section, x, why in PAPER["untestable"]
    ]
    for claim, section, theirs, names, test in _checks():
        fitted = set(names) <= set(results)
        ours = test(*(results[name] for name in names)) if fitted else (NO_FIT, "unresolved")
        rows.append(Row(claim, section, theirs, *ours))
    return sorted(rows, key=lambda row: SECTIONS.index(row.section))
