"""The answers of the book's own part, from the summaries that `./run beyond` stores."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from scipy.stats import kstest

from splinesiren.files import DATA
from splinesiren.result import Result

PLACES = {"dip near 15": (12, 18, -1), "peak near 20": (17, 25, 1), "bump at 50 to 70": (50, 70, 1)}


class Answer(NamedTuple):
    question: str
    value: float
    error: float | None
    catalogs: int


def summary(part: str) -> dict[str, Any]:
    return json.loads((DATA / "beyond" / f"{part}.json").read_text())


def _share(question: str, hits: Any) -> Answer:
    """A probability that counts the real catalog among the mocks, so that it is never zero."""
    share = (np.sum(hits) + 1) / (len(hits) + 1)
    return Answer(question, share, np.sqrt(share * (1 - share) / len(hits)), len(hits))


def calibration() -> Iterator[Answer]:
    for name in ("H0", "gamma"):
        ranks = summary("calibration")[name]["rank"]
        question = f"p-value that the posteriors of {name} are calibrated"
        yield Answer(question, kstest(ranks, "uniform").pvalue, None, len(ranks))


def bias() -> Iterator[Answer]:
    for name in ("H0", "gamma"):
        found = summary("bias")[name]
        offsets = np.array(found["interval"])[:, 0] - found["truth"]
        error = offsets.std(ddof=1) / np.sqrt(len(offsets))
        question = f"mean offset of the median {name} after the cut at 13 Msun"
        yield Answer(question, offsets.mean(), error, len(offsets))


def features() -> Iterator[Answer]:
    found = summary("features")
    masses, contrasts = np.array(found["masses"]), np.array([found["real"], *found["mocks"]])

    def as_strong(low: float, high: float, sign: int) -> np.ndarray:
        """For each catalog, how many are at least as strong in a window."""
        strength = (sign * contrasts[:, (masses >= low) & (masses <= high)]).max(1)
        return (strength[:, None] <= strength).sum(1)

    for place, window in PLACES.items():
        counts = as_strong(*window)
        yield _share(f"chance of as strong a {place} Msun", counts[1:] <= counts[0])
    # The real catalog's most unusual place, against each mock's most unusual anywhere.
    real = min(as_strong(*window)[0] for window in PLACES.values())
    scan = [(m, 1.45 * m, sign) for m in masses[masses < masses[-1] / 1.45] for sign in (1, -1)]
    anywhere = np.min([as_strong(*window) for window in (*scan, *PLACES.values())], axis=0)
    yield _share("chance of as unusual a feature anywhere from 12 to 80 Msun", anywhere[1:] <= real)
    counts = as_strong(50, 58, 1)  # clear of the end of the mocks' spectra
    yield _share("chance of as strong a bump at 50 to 58 Msun (post hoc)", counts[1:] <= counts[0])


def scores() -> dict[str, np.ndarray]:
    """Each model's leave-one-out scores, for the events that have one under every model."""
    found = summary("prediction")
    table = np.array([x["scores"] for x in found.values()], float)
    return dict(zip(found, table[:, np.isfinite(table).all(0)], strict=True))


def prediction() -> Iterator[Answer]:
    found = scores()
    for name in (x for x in found if x != "log-10"):
        gain = found[name] - found["log-10"]
        question = f"leave-one-out score of {name} over log-10, on {len(gain)} events"
        yield Answer(question, gain.sum(), gain.std() * np.sqrt(len(gain)), 1)


def drivers() -> Iterator[Answer]:
    found = summary("drivers")
    moves = np.array(found["without"]) - found["all"][0]
    most = np.abs(moves).argmax()
    yield Answer(
        f"largest move of H0 without one event ({found['events'][most]})", moves[most], None, 1
    )
    medians = [found["all"][0], *(x["H0"][0] for x in found["fresh"])]
    scatter = np.std(medians, ddof=1)
    question = "scatter of H0 between draws of samples and injections"
    yield Answer(question, scatter, scatter / np.sqrt(2 * len(medians) - 2), len(medians))
    move = found["larger"]["H0"][0] - found["all"][0]
    yield Answer("move of H0 with four times the samples and injections", move, None, 1)


def spline_fits(results: Mapping[str, Result]) -> list[Result]:
    """The fits that enter the average: log-PDF splines of the whole catalog, with H0 free."""
    names = (f"{spacing}-{n}-cosmo" for spacing in ("log", "uniform") for n in range(6, 21, 2))
    return [results[name] for name in names if name in results]


def averaged(fits: list[Result], *, stable: bool) -> tuple[np.ndarray, np.ndarray]:
    """Weights by evidence, and the median and 68% limits of the H0 that they give."""
    weights = softmax(
        [x.diagnostics["lnZ"] - stable * x.diagnostics["ln_stable_fraction"] for x in fits]
    )
    each = [np.full(len(x["H0"]), w / len(x["H0"])) for x, w in zip(fits, weights, strict=True)]
    pooled, w = np.concatenate([x["H0"] for x in fits]), np.concatenate(each)
    return weights, np.quantile(pooled, [0.5, 0.16, 0.84], weights=w, method="inverted_cdf")


def answers(results: Mapping[str, Result]) -> list[Answer]:
    median, low, high = averaged(spline_fits(results), stable=True)[1]
    average = Answer("H0 averaged over spline models", median, (high - low) / 2, 1)
    return [*calibration(), *bias(), *features(), *prediction(), *drivers(), average]
