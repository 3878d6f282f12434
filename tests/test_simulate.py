"""Simulated catalogs, and the statistics that the book's own part takes from catalogs."""

import re

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

import reference
from companion import contrast
from companion.influence import event_terms, leave_out, replicas
from conftest import ROOT
from splinesiren.analysis import load_analysis
from splinesiren.catalog import Samples
from splinesiren.densities import chirp_factor
from splinesiren.errors import InputError
from splinesiren.likelihood import Likelihood
from splinesiren.mocks import Mock, real_noise
from splinesiren.sensitivity import detect, draw_injections
from splinesiren.simulate import detections, simulate
from splinesiren.sources import load_catalog

PEAKS = load_analysis("two-peaks")
TRUTH = PEAKS.population.fixed


@pytest.mark.parametrize("noisy", [False, True])
def test_detections_follow_the_reweighted_injections(noisy):
    noise, rng = real_noise() if noisy else None, np.random.default_rng(0)
    found = draw_injections(60_000, detector=noise.detect if noisy else detect).samples
    with np.errstate(all="ignore"):
        w = softmax(reference.log_weights(found, TRUTH, PEAKS))
    expected = found.take(rng.choice(found.size, 3000, p=w))
    signals, _ = detections(PEAKS.population, TRUTH, 1000, rng, noise=noise)
    for ours, theirs in zip(signals, expected, strict=False):
        assert stats.ks_2samp(ours, theirs).pvalue > 0.005


def test_mock_posteriors_hold_the_truth_as_often_as_they_should():
    """Under a known population, and so only if the samples' stated prior is their true one."""
    noise, rng, ranks = real_noise(), np.random.default_rng(1), []
    mass, distance = stats.lognorm(0.2, scale=60), stats.lognorm(0.3, scale=2000)
    signals = np.array([mass.rvs(1500, rng), rng.uniform(0.01, 1, 1500), distance.rvs(1500, rng)])
    for truth, seen in zip(signals.T, noise.observe(signals, rng).T, strict=True):
        x = noise.posterior(seen, 2000, rng)
        w = mass.pdf(x.mass_1) * distance.pdf(x.luminosity_distance) / x.prior
        ranks.append((np.array(x[:3]) < truth[:, None]) @ w / w.sum())
    for column in np.transpose(ranks):
        assert stats.kstest(column, "uniform").pvalue > 0.005


def test_mock_errors_are_like_the_real_ones(small):
    def widths(events):
        columns = ((np.log(m1 * chirp_factor(q)), q, np.log(d)) for m1, q, d, _ in events.values())
        return np.median([np.std(x, axis=1) for x in columns], axis=0)

    ratios = widths(Mock("two-peaks").events(300)) / widths(small.events)
    np.testing.assert_allclose(ratios, 1, atol=0.4)


def test_an_evolving_spectrum_is_refused():
    population = load_analysis("evolving-4pl").population
    truth = population.fixed | dict.fromkeys(population.free, 0.2) | {"zp": 2, "mmin_z1": 3}
    for tag, start in zip("abcd", (8, 15, 25, 40), strict=True):
        truth |= {f"mmin_{tag}": start, f"mmax_{tag}": 90}
    with pytest.raises(InputError, match="independent m1, q and z"):
        simulate(population, truth, 5, np.random.default_rng(0))


def test_runs_and_range_change_the_embedded_catalog():
    catalog = load_catalog(load_analysis("low-uniform-4", runs="O3", range_factor=0.9))
    plain = load_catalog(load_analysis("low-uniform-4", runs="O3"))
    assert len(catalog.events) == 11 and {name[2:4] for name in catalog.events} == {"19", "20"}
    volumes = [
        np.sum(x.luminosity_distance**2 / x.prior)
        for x in (catalog.injections.samples, plain.injections.samples)
    ]
    assert volumes[0] / volumes[1] == pytest.approx(0.9**3)


def test_leaving_out_a_normal_observation():
    rng = np.random.default_rng(0)
    y = np.append(rng.normal(size=19), 2.5)
    means = rng.normal(y.mean(), 20**-0.5, 4000)
    left = leave_out(stats.norm.logpdf(y[-1], means))
    exact = stats.norm.logpdf(y[-1], y[:-1].mean(), np.sqrt(1 + 1 / 19))
    assert left.log_predictive == pytest.approx(exact, abs=0.03) and left.pareto_k < 0.5
    assert left.weights @ means == pytest.approx(y[:-1].mean(), abs=0.015)
    assert leave_out(stats.norm.logpdf(0, rng.normal(0, 1.5, 4000))).pareto_k > 0.7


def test_event_terms_and_replicas(small):
    analysis = load_analysis("two-peaks", gamma=[0, 9])
    likelihood, points = Likelihood(analysis.population, small, analysis.cuts), np.c_[[0.0, 6.0]]
    np.testing.assert_allclose(event_terms(likelihood, points).sum(1), likelihood(points).lnL)
    observed, predicted = replicas(likelihood, points.repeat(20, 0), np.random.default_rng(0))
    assert observed[0, 0, 0] in next(iter(small.events.values())).mass_1
    assert (
        predicted[20:, 1].mean() > 1.5 * predicted[:20, 1].mean()
    )  # a rising rate is seen further


def test_the_contrast_of_a_known_spectrum():
    rng, distance = np.random.default_rng(0), np.full(1, 1.0)

    def response(masses):
        groups = [Samples(m, *np.ones((2, len(m))), distance.repeat(len(m))) for m in masses]
        return contrast.response(groups, PEAKS.population, TRUTH)

    masses = np.exp(rng.normal(np.log(25), 0.35, (3000, 1))).clip(8, 95)
    log_p = contrast.best_fit(response(masses), response([np.linspace(2, 220, 100_000)]))
    expected = np.log(contrast.SIDE) ** 2 / 2 / 0.35**2
    found = contrast.contrast(log_p, np.array([20, 25, 30]))
    np.testing.assert_allclose(found, expected, atol=0.1)


def test_the_page_on_simulating(tmp_path, monkeypatch):
    (script,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/simulating.md").read_text(), re.S)
    monkeypatch.chdir(tmp_path)
    exec(script)
    catalog = load_catalog(load_analysis("log-4", events="events.h5", injections="injections.h5"))
    assert len(catalog.events) == 60 and catalog.injections.samples.size == 200_000
