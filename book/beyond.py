"""`./run beyond`: compute the summaries behind the book's own part, into data/beyond/."""

import argparse
import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax
from tqdm import tqdm

from companion import contrast
from companion.influence import RELIABLE, event_terms, leave_out, replicas
from splinesiren import embedded
from splinesiren.analysis import Analysis, as_published, load_analysis
from splinesiren.catalog import Catalog, Injections, Samples, pooled
from splinesiren.cli import guarded
from splinesiren.densities import draw_events
from splinesiren.errors import unknown
from splinesiren.files import DATA, replacing
from splinesiren.likelihood import Likelihood
from splinesiren.mocks import Mock, real_noise
from splinesiren.result import Result, load_result
from splinesiren.sensitivity import draw_injections
from splinesiren.simulate import simulate
from splinesiren.sources import load_catalog
from splinesiren.store import converged_fits

FITS = DATA.parent / "results" / "beyond"
UNSCORED = {"log-14-GW230704_212616"}  # refits whose two runs do not converge
type Summary = dict[str, Any]


def stored(name: str) -> tuple[Result, Likelihood]:
    result = load_result(DATA / "results" / f"{name}.h5").trusted()
    analysis = result.analysis
    return result, Likelihood(analysis.population, load_catalog(analysis), analysis.cuts)


def fitted(analyses: list[Analysis], args: argparse.Namespace) -> list[Result]:
    jobs = {FITS / f"{x.name}.h5": x for x in analyses}
    return converged_fits(jobs, scheduler=args.scheduler)


def recovered(
    simulation: str, model: str, count: int, args: argparse.Namespace, **more: Any
) -> Summary:
    """Fit `model` to so many catalogs, and set each posterior against its truth."""
    more |= {"injections": f"simulated:{simulation}", "particles": 200, "ess": 100}
    analyses = [
        load_analysis(model, name=f"{simulation}-{i}", events=f"simulated:{simulation}:{i}", **more)
        for i in range(count)
    ]
    results, truths = fitted(analyses, args), [Mock(simulation, i).truth() for i in range(count)]
    summary: Summary = {
        "events": [len(x.events) for x in results],
        "past_cut": [np.mean(x["variance"] > 1) for x in results],
        "seconds": sum(x.provenance["seconds"] for x in results),
    }
    for key in ("H0", "gamma"):
        summary[key] = {
            "truth": [truth[key] for truth in truths],
            "rank": [np.mean(x[key] < t[key]) for x, t in zip(results, truths, strict=True)],
            "interval": [[*x.interval(key).values()] for x in results],
        }
    return summary


def calibration(args: argparse.Namespace) -> Summary:
    """Fitted without the cut, so that the share which it would remove can be counted."""
    return recovered(
        "one-peak", "one-peak", 100, args, subset="all", samples=1000, max_variance=np.inf
    )


def score(args: argparse.Namespace) -> Summary:
    """The offset, in sigma, that the mean slope of lnL at the truth implies for a small catalog."""
    mock, analysis, count = Mock("one-peak"), load_analysis("one-peak"), 400
    population, size = analysis.population, mock.plan["detections"]
    low, high = np.array([analysis.settings()["priors"][name] for name in population.free]).T
    middle, steps = (low + high) / 2, (high - low) / 100
    truth, rng = population.params(middle), np.random.default_rng(0)
    events = simulate(population, truth, count * size, rng, noise=real_noise(), samples=1000)
    exact = Likelihood(population, Catalog(events, mock.injections(), "", ""), analysis.cuts)
    terms = event_terms(exact, middle + np.vstack([np.diag(steps), -np.diag(steps)]))
    slopes = np.subtract(*np.split(terms, 2)) / 2 / steps[:, None]
    fisher = size * np.cov(slopes)
    covariance = np.linalg.inv(fisher + np.diag(12 / (high - low) ** 2))
    errors = np.sqrt(np.diag(covariance @ fisher @ covariance) / count)
    rows = np.array([covariance @ (size * slopes.mean(1)), errors]) / np.sqrt(np.diag(covariance))
    return dict(zip(population.free, rows.T, strict=True)) | {"events": len(events)}


def bias(args: argparse.Namespace) -> Summary:
    return recovered("two-peaks", "low-uniform-4-cosmo", 30, args)


def features(args: argparse.Namespace) -> Summary:
    source, exact = stored("spl2g")
    population, masses = exact.population, np.geomspace(12, 80, 58)
    middle = population.fixed | {name: np.median(x) for name, x in source.samples.items()}

    def selection(found: Injections) -> np.ndarray:
        return contrast.response([found.samples], population, middle)

    def measured(events: list[Samples], selection: np.ndarray) -> np.ndarray:
        log_p = contrast.best_fit(contrast.response(events, population, middle), selection)
        return contrast.contrast(log_p, masses)

    mocks, noisy, points = [], selection(Mock("two-peaks").injections()), source.points(200)
    for i, point in enumerate(tqdm(points, "mock catalogs")):
        truth, rng = population.params(point), np.random.default_rng(i)
        events = simulate(population, truth, len(source.events), rng, noise=real_noise())
        mocks.append(measured(list(events.values()), noisy))
    real = measured(exact.events, selection(exact.catalog.injections))
    return {"masses": masses, "real": real, "mocks": mocks}


def prediction(args: argparse.Namespace) -> Summary:
    """Each event's predictive score without it. Where reweighting fails, it is refitted."""
    summary: Summary = {}
    for name in ("log-6", "log-8", "log-10", "log-14"):
        result, exact = stored(name)
        left = [leave_out(column) for column in event_terms(exact, result.points()).T]
        scores = np.array([x.log_predictive for x in left])
        order = np.argsort([np.median(x.source_mass()) for x in exact.events])
        hard = sorted(
            {*order[[0, -1]].tolist(), *(i for i, x in enumerate(left) if x.pareto_k > RELIABLE)}
        )
        scores[hard] = np.nan
        for i in hard:
            event = result.events[i]
            without = as_published(name).updated({"name": f"{name}-{event}", "exclude": [event]})
            if without.name not in UNSCORED:
                terms = event_terms(exact, fitted([without], args)[0].points())[:, i]
                scores[i] = logsumexp(terms) - np.log(len(terms))
        summary[name] = {"scores": scores, "hard": [result.events[i] for i in hard]}
    return summary


def checks(args: argparse.Namespace) -> Summary:
    result, exact = stored("log-10")
    levels = np.linspace(0.02, 0.98, 49)
    pair = replicas(exact, result.points(300), np.random.default_rng(0))
    observed, predicted = (np.quantile(x, levels, axis=-1).transpose(2, 1, 0) for x in pair)
    return {
        key: {
            "observed": np.quantile(a, [0.05, 0.5, 0.95], axis=0),
            "predicted": np.quantile(b, [0.05, 0.5, 0.95], axis=0),
            "above": np.mean(b > a, axis=0),
        }
        for key, a, b in zip(("mass", "distance"), observed, predicted, strict=True)
    } | {"levels": levels, "draws": len(pair[0])}


def drivers(args: argparse.Namespace) -> Summary:
    """H0's median without each event, and on fresh samples and injections in the same region."""
    result, exact = stored("log-10-cosmo")
    points, H0, catalog = result.points(), result["H0"], exact.catalog

    def quantiles(w: np.ndarray) -> list[float]:
        return np.quantile(H0, [0.5, 0.16, 0.84], weights=w, method="inverted_cdf").tolist()

    left = [leave_out(column) for column in event_terms(exact, points).T]
    summary: Summary = {
        "events": result.events,
        "without": [quantiles(x.weights)[0] for x in left],
        "pareto_k": [x.pareto_k for x in left],
        "all": quantiles(np.ones(len(H0))),
    }

    def on(other: Catalog) -> Summary:
        w = softmax(Likelihood(exact.population, other, exact.cuts)(points).lnL - result["lnL"])
        return {"H0": quantiles(w), "kept": 1 / np.sum(w**2) / len(w)}

    size, seeds = result.analysis.samples, range(1, 5)
    events = [draw_events(embedded.DENSITIES, size, seed) for seed in seeds]
    found = [draw_injections(seed=seed) for seed in seeds]
    fresh = [replace(catalog, events=a, injections=b) for a, b in zip(events, found, strict=True)]
    total = sum(x.total_generated for x in found)
    larger = replace(
        catalog,
        events={name: pooled([each[name] for each in events]) for name in catalog.events},
        injections=Injections(pooled([x.samples for x in found]), total, found[0].years),
    )
    return summary | {"fresh": [on(x) for x in fresh], "larger": on(larger)}


PARTS: dict[str, Callable[[argparse.Namespace], Summary]] = {
    x.__name__: x for x in (calibration, score, bias, features, prediction, checks, drivers)
}


def compute(args: argparse.Namespace) -> None:
    for name in set(args.parts) - set(PARTS):
        raise unknown("part", name, PARTS)
    for name in args.parts or PARTS:
        plain = json.dumps(PARTS[name](args), default=lambda x: x.tolist())
        rounded = json.loads(
            plain, parse_float=lambda x: round(float(x), 3), parse_constant=lambda _: None
        )
        with replacing(path := DATA / "beyond" / f"{name}.json") as partial:
            partial.write_text(json.dumps(rounded) + "\n")
        print(path.relative_to(DATA.parent))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="./run beyond", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (all)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="fit on this Dask scheduler")
    raise SystemExit(guarded(compute, parser.parse_args()))
