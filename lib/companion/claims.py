"""The paper's claims in words, each with the rule by which the scorecard tests it."""

from collections.abc import Callable

import numpy as np

from splinesiren.curves import MASSES, mass_spectrum
from splinesiren.mocks import Mock
from splinesiren.result import Result
from splinesiren.study import log_bayes, precision, shift, sigma

type Verdict = tuple[str, str]
"""What we find, and the verdict."""
CLAIMS: list[tuple[str, str, str, list[str], Callable[..., Verdict]]] = []
PEAKS = ((8, 12), (17, 25), (28, 42), (48, 72))


def claim(section: str, words: str, paper: str, *analyses: str) -> Callable:
    """Register a test, once for each group of analyses that it is given."""

    def register(test: Callable[..., Verdict]) -> Callable[..., Verdict]:
        for group in analyses:
            CLAIMS.append((words.format(*group.split()), section, paper, group.split(), test))
        return test

    return register


def judged(agrees: object, unresolved: object = False) -> str:
    return "unresolved" if unresolved else "agrees" if agrees else "differs"


def log_bayes_verdict(theirs: float, ours: float, error: float) -> Verdict:
    gap = abs(ours - theirs)
    return f"{ours:.1f} +- {error:.1f}", judged(gap < 1, abs(gap - 1) < error)


def _turns(result: Result, kind: str, low: float, high: float) -> np.ndarray:
    """[samples, MASSES]: where p(m1) has a "peak" or a "dip" between two masses."""
    turns = np.diff(np.sign(np.diff(mass_spectrum(result)))) == (-2 if kind == "peak" else 2)
    return np.pad(turns, ((0, 0), (1, 1))) & (low < MASSES) & (high > MASSES)


def feature_share(result: Result, kind: str, low: float, high: float) -> float:
    """The share of the posterior with a "peak" or a "dip" between two masses."""
    return float(_turns(result, kind, low, high).any(1).mean())


def is_comb(result: Result) -> np.ndarray:
    """Which spectra are under 1% of their top from 15 to 60 Msun, over most of that range."""
    rows = mass_spectrum(result)[:, (MASSES > 15) & (MASSES < 60)]
    return np.mean(rows < 0.01 * rows.max(1, keepdims=True), axis=1) > 0.5


def peak_masses(result: Result) -> np.ndarray:
    """The median place of the peak in each window, among the samples that have one."""
    places = (MASSES[_turns(result, "peak", *window).nonzero()[1]] for window in PEAKS)
    return np.array([np.median(x) if len(x) else np.nan for x in places])


def overlap(a: Result, b: Result, low: float, high: float, *, renormalised: bool = False) -> float:
    """The share of a range of ln m1 over which two 68% bands overlap."""
    inside, bands = (low < MASSES) & (high > MASSES), []
    for result in (a, b):
        rows = mass_spectrum(result)[:, inside]
        total = np.trapezoid(rows, MASSES[inside])[:, None] if renormalised else 1
        bands.append(np.quantile(rows / total, [0.16, 0.84], axis=0))
    return float(np.mean((bands[0][0] <= bands[1][1]) & (bands[1][0] <= bands[0][1])))


def evidence_slope(results: list[Result], *, stable: bool) -> tuple[float, float]:
    """The least-squares rise of ln Z for each added spline, and its error from the fits'."""
    n = np.array([x.settings["splines"] for x in results])
    values, errors = np.array([log_bayes(x, results[0], stable=stable) for x in results]).T
    lever = (n - n.mean()) / np.sum((n - n.mean()) ** 2)
    return float(lever @ values), float(np.linalg.norm(lever * errors))


@claim("III", "{} has no peak near 20 Msun (in under 10% of samples)", "none", "log-4", "log-6")
def _smooth(result: Result) -> Verdict:
    share = feature_share(result, "peak", *PEAKS[1])
    return f"{share:.0%} of samples", judged(share < 0.1)


@claim("III", "{} has all four peaks (each in 90%)", "four", "log-8", "log-14", "log-20")
def _four(result: Result) -> Verdict:
    shares = [feature_share(result, "peak", *window) for window in PEAKS]
    return ", ".join(f"{x:.0%}" for x in shares), judged(
        min(shares) >= 0.9, 0.1 < min(shares) < 0.9
    )


@claim("III", "each peak of {} doubles the last (ratios of 1.6 to 2.4)", "2", "log-20")
def _doubling(result: Result) -> Verdict:
    ratios = np.exp(np.diff(np.log(peak_masses(result))))
    return ", ".join(f"{x:.2f}" for x in ratios), judged(np.all(np.abs(ratios - 2) < 0.4))


@claim("III", "{} matches {} (68% bands overlap on 80% of 8 to 80 Msun)", "close", "log-10 4spl")
def _matches(a: Result, b: Result) -> Verdict:
    return f"{(share := overlap(a, b, 8, 80)):.0%}", judged(share >= 0.8)


@claim(
    "III", "ln B rises from {} to {} (by twice its error)", "rises", "log-6 log-10", "log-10 log-20"
)
def _rises(few: Result, many: Result) -> Verdict:
    value, error = log_bayes(many, few, stable=True)
    return f"{value:.1f} +- {error:.1f}", judged(value > 0, abs(value) < 2 * error)


@claim("IV", "H0 is more precise in {} than in {}", "yes",
       "log-10-cosmo log-6-cosmo", "log-14-cosmo log-10-cosmo",
       "log-10-cosmo uniform-10-cosmo")  # fmt: skip
def _sharper(a: Result, b: Result) -> Verdict:
    ratio = precision(a) / precision(b)
    return f"{precision(a):.0%}, {precision(b):.0%}", judged(ratio < 1, abs(ratio - 1) < 0.1)


@claim("IV", "H0 falls from {} to {} (by 0.5 sigma)", "-1.2 sigma", "log-14-cosmo log-16-cosmo")
def _falls(before: Result, after: Result) -> Verdict:
    return f"{shift(after, before):+.1f} sigma", judged(shift(after, before) < -0.5)


@claim("IV", "H0 is near 180 in {} (half above 150)", "180", "log-18-cosmo", "log-20-cosmo")
def _high(result: Result) -> Verdict:
    return f"{(share := np.mean(result['H0'] > 150)):.1%} above 150", judged(share > 0.5)


@claim("IV", "{} says little of Om0 (over 70% of the prior's width)", "little", "log-10-cosmo")
def _uninformative(result: Result) -> Verdict:
    return f"{(share := sigma(result, 'Om0') / 0.34):.0%}", judged(share > 0.7)


@claim("IV", "{} disfavours Om0 near 0 (under 7% below 0.1)", "yes", "log-10-cosmo")
def _not_empty(result: Result) -> Verdict:
    return f"{(share := np.mean(result['Om0'] < 0.1)):.0%}", judged(share < 0.07)


@claim("IV", "{} disfavours Om0 near 1 (under 7% above 0.9)", "yes", "uniform-10-cosmo")
def _not_full(result: Result) -> Verdict:
    return f"{(share := np.mean(result['Om0'] > 0.9)):.0%}", judged(share < 0.07)


@claim("IV", "H0 of {} is about as precise as that of {} (within 30%, or better)", "competitive",
       "pdf-log-8-cosmo log-8-cosmo")  # fmt: skip
@claim("V", "H0 of {} is about as precise as that of {} (within 30%, or better)", "40%, 44%",
       "low-uniform-4-cosmo mltp-cosmo")  # fmt: skip
@claim("C", "H0 of {} is about as precise as that of {} (within 30%, or better)", "the same",
       "sim-low-cosmo sim-cosmo")  # fmt: skip
def _competitive(a: Result, b: Result) -> Verdict:
    return f"{precision(a):.0%}, {precision(b):.0%}", judged(precision(a) < 1.3 * precision(b))


@claim(
    "II", "H0 of {} is that of {} (within 0.5 sigma)", "similar", "cubic-log-10-cosmo log-10-cosmo"
)
@claim("V", "H0 of {} is that of {} (within 0.5 sigma)", "consistent",
       "low-uniform-6-cosmo low-uniform-4-cosmo", "low-cubic-uniform-4-cosmo low-uniform-4-cosmo",
       "low-gaussian-cosmo low-uniform-4-cosmo", "evolving-4pl-cosmo 4spl-cosmo")  # fmt: skip
@claim("D", "H0 of {} is that of {} (within 0.5 sigma)", "robust",
       "log-10-cosmo-narrow log-10-cosmo", "log-10-cosmo-halved log-10-cosmo")  # fmt: skip
def _robust(a: Result, b: Result) -> Verdict:
    return f"{shift(a, b):+.2f} sigma", judged(abs(shift(a, b)) < 0.5)


@claim("V", "the peak of {} is that of {} (68% bands overlap on 80% of 8 to 13 Msun)", "close",
       "low-uniform-4-cosmo log-10-cosmo")  # fmt: skip
def _same_peak(a: Result, b: Result) -> Verdict:
    return f"{(share := overlap(a, b, 8, 13, renormalised=True)):.0%}", judged(share >= 0.8)


@claim(
    "V", "{} has a second mode in mmin (over 10% below 7 Msun)", "yes", "low-spl-unbounded-cosmo"
)
def _second_mode(result: Result) -> Verdict:
    return f"{(share := np.mean(result['mmin'] < 7)):.0%}", judged(share > 0.1)


def tension(a: Result, b: Result, name: str) -> float:
    """The difference of two medians, in their sigmas added in quadrature."""
    return shift(a, b, name) * sigma(b, name) / np.hypot(sigma(a, name), sigma(b, name))


@claim("V", "mu_q of {} is that of {} (within 2 sigma)", "consistent", "low-uniform-4 log-10")
def _same_ratio(a: Result, b: Result) -> Verdict:
    return f"{(x := tension(a, b, 'mu_q')):+.1f} sigma", judged(abs(x) < 2)


@claim("V", "gamma is higher in {} than in {} (by 1.5 sigma; unresolved from 0)", "significantly",
       "low-uniform-4 log-10", "low-uniform-4-cosmo log-10-cosmo")  # fmt: skip
def _steeper(a: Result, b: Result) -> Verdict:
    return f"{(x := tension(a, b, 'gamma')):+.1f} sigma", judged(x > 1.5, 0 < x <= 1.5)


@claim("V", "the peak of {} does not evolve (slope 0 inside 95%)", "stationary", "evolving-4pl")
def _stationary(result: Result) -> Verdict:
    low, high = np.quantile(result["mmin_z1"], [0.025, 0.975])
    return f"{low:.1f} to {high:.1f}", judged(low < 0 < high)


@claim("B", "{} beats {} by orders of magnitude (ln B over 4.6)", "yes",
       "pdf-log-8-cosmo pdf-uniform-8-cosmo")  # fmt: skip
def _far_better(a: Result, b: Result) -> Verdict:
    value, error = log_bayes(a, b, stable=True)
    return f"{value:.1f} +- {error:.1f}", judged(value > 4.6, abs(value - 4.6) < error)


def truth_ranks(result: Result) -> dict[str, float]:
    """The share of a simulated fit's posterior below the true H0, gamma and lowest mmin."""
    truth = Mock.named(result.analysis.events).truth()
    truth["mmin"] = truth["mmin_a"]
    names = [x for x in ("H0", "gamma", "mmin", "mmin_a") if x in result.samples]
    return {x.removesuffix("_a"): float(np.mean(result[x] < truth[x])) for x in names}


@claim("C", "{} recovers H0, gamma and mmin (truth inside 95%)", "recovered",
       "sim-cosmo", "sim-low-cosmo", "sim-low")  # fmt: skip
def _recovers(result: Result) -> Verdict:
    ranks = truth_ranks(result).values()
    return "at " + ", ".join(f"{x:.0%}" for x in ranks), judged(
        all(0.025 < x < 0.975 for x in ranks)
    )


@claim("C", "gamma is broader in {} than in {}", "broader", "sim-low-cosmo sim-cosmo")
def _broader(a: Result, b: Result) -> Verdict:
    return f"{(ratio := sigma(a, 'gamma') / sigma(b, 'gamma')):.1f} times", judged(ratio > 1)


@claim("D", "coefficients of {} are correlated (some pair above 0.9)", "strongly", "log-10")
def _correlated(result: Result) -> Verdict:
    table = np.corrcoef([result[name] for name in result.analysis.population.mass.ridge])
    return f"up to {(most := np.triu(table, 1).max()):.2f}", judged(most > 0.9)


@claim(
    "D", "a coefficient of {} reaches the prior's edge (8% in its outer 4%)", "sometimes", "log-10"
)
def _rails(result: Result) -> Verdict:
    edges = result.diagnostics["near_prior_edge"]
    most = max(edges[name] for name in result.analysis.population.mass.ridge)
    return f"{most:.0%}", judged(most >= 0.08)


@claim("D", "{} is prohibitively slow (over an hour)", "even on a GPU", "log-20-cosmo")
def _slow(result: Result) -> Verdict:
    return f"{(x := result.provenance['seconds'] / 60):.0f} min on a CPU", judged(x > 60)
