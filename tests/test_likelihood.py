import json
from dataclasses import replace

import numpy as np
import pytest

import reference
from conftest import ROOT, SHARED, needs_shared
from splinesiren.analysis import load_analysis
from splinesiren.binning import binned, can_bin
from splinesiren.catalog import Samples
from splinesiren.likelihood import Likelihood
from splinesiren.merging import merge
from splinesiren.result import load_result
from splinesiren.sources import load_catalog
from splinesiren.space import Space
from test_models import MASSES, points


def columns(points):
    return {name: [p[name] for p in points] for name in points[0]}


@needs_shared
@pytest.mark.parametrize(
    "name",
    ["log-10", "uniform-10", "mltp", "cubic-log-10", "pdf-log-8", "low-uniform-4"],
)
def test_loglike_matches_the_peers(name, command, tmp_path):
    rows = json.loads((SHARED / "reference-lnl.json").read_text())[f"{name}-cosmo"]
    (tmp_path / "p.json").write_text(json.dumps([row["point"] for row in rows]))
    _, out, _ = command(
        *("loglike", f"{name}-cosmo", tmp_path / "p.json", "--samples", 5000),
        *("--events", SHARED / "events.h5", "--injections", SHARED / "injections-o1-o4a-fit.h5"),
    )
    found = [row["lnL"] for row in json.loads(out)]
    assert found == pytest.approx([x["lnL"] for x in rows], abs=0.05 if name == "mltp" else 0.01)


@pytest.mark.parametrize("name", [*MASSES, "low-uniform-4"])
def test_the_whole_prior_is_safe_and_matches_the_reference(name, small):
    analysis = load_analysis(name, H0=[10, 200], Om0=[0, 1], min_event_neff=3)
    every = points(analysis, 200)
    found = Likelihood(analysis.population, small, analysis.cuts)(columns(every))
    assert not np.isnan(np.column_stack(found)).any() and found.lnL.max() < np.inf
    best = np.argsort(found.violations.sum(1))[:4]
    for i in [*best, 0, 1, -1, -2]:
        lnL, event, injection, variance = reference.likelihood(small, every[i], analysis)
        if found.passes_cuts[i]:
            assert event > 2.9 and injection > 0.98 * analysis.min_injection_neff * 30
            assert variance < 1.02 * analysis.max_variance
        assert np.isfinite(found.lnL[i]) == np.isfinite(lnL)
        if np.isfinite(lnL):
            assert found.lnL[i] == pytest.approx(lnL, abs=0.03, rel=1e-4)
            assert found.variance[i] == pytest.approx(variance, rel=0.02)


@pytest.mark.parametrize("name", ["log-10-cosmo", "low-uniform-4-cosmo"])
def test_the_posterior_at_full_size_matches_the_reference(name):
    result, analysis = load_result(ROOT / "data/results" / f"{name}.h5"), load_analysis(name)
    catalog, table = load_catalog(analysis), np.column_stack([*result.samples.values()])
    exact = Likelihood(analysis.population, catalog, analysis.cuts)
    rows = [*table.argmax(0)[:3], *table.argmin(0)[:3], result["lnL"].argmax()]
    for values, found in zip(table[rows], exact(table[rows]).lnL, strict=True):
        p = analysis.population.fixed | dict(zip(result.samples, values, strict=True))
        assert found == pytest.approx(reference.likelihood(catalog, p, analysis)[0], abs=0.005)

    for stand_in in (merge(exact, table[::50], 64, 0.03), binned(exact, table[::50], 32)):
        gap = stand_in(table[5::10]).lnL - result["lnL"][5::10]
        assert np.quantile(np.abs(gap - np.median(gap)), 0.8) < 1


def test_a_grid_has_no_false_mode_far_from_its_pilots():
    result = load_result(ROOT / "data/results/log-10-cosmo.h5")
    analysis, rng = result.analysis, np.random.default_rng(0)
    exact = Likelihood(analysis.population, load_catalog(analysis), analysis.cuts)
    pilots, others = result.points(48), result.points(100)
    column = analysis.population.free.index
    pilots[:, column("sigma_q")] = 0.06
    others[:, column("sigma_q")] = rng.uniform(0.2, 0.9, 100)
    others[:, column("H0")] *= rng.uniform(0.7, 1.4, 100)
    assert binned(exact, pilots, 32)(others).lnL.max() < result["lnL"].max() + 3


@pytest.mark.parametrize(
    ("name", "separable"),
    [("log-4", True), ("4spl", True), ("mltp", False), ("evolving-4pl", False)],
)
def test_only_independent_variables_are_binned(name, separable, small):
    analysis = load_analysis(name)
    space = Space(analysis.population)
    pilots = space.values(space.draw(np.random.default_rng(0), 48))
    assert can_bin(Likelihood(analysis.population, small, analysis.cuts), pilots) == separable


def test_a_steep_turnover_is_evaluated_sample_by_sample(small):
    analysis = load_analysis("log-2", kappa=[0, 300])
    p = points(analysis, 1)[0] | {"mmin": 2, "mmax": 150, "c1": 2, "c2": 1, "kappa": 250, "zp": 0.5}
    found = Likelihood(analysis.population, small, analysis.cuts)(columns([p]))
    assert found.lnL[0] == pytest.approx(reference.likelihood(small, p, analysis)[0], abs=0.01)


def test_the_scale_of_an_events_prior_only_shifts_lnL(small):
    analysis, (name, samples) = load_analysis("log-2"), next(iter(small.events.items()))
    p = columns([points(analysis, 1)[0] | {"mmin": 2, "mmax": 150, "c1": 2, "c2": 1}])
    scaled = small.events | {name: samples._replace(prior=samples.prior * 1e200)}
    a, b = (
        Likelihood(analysis.population, x, analysis.cuts)(p)
        for x in (small, replace(small, events=scaled))
    )
    assert a.lnL - b.lnL == pytest.approx(200 * np.log(10), abs=1e-4)
    assert a.min_event_neff == pytest.approx(b.min_event_neff)

    pilots = np.column_stack([p[key] for key in analysis.population.free])
    a, b = (
        binned(Likelihood(analysis.population, x, analysis.cuts), pilots, 32)(p)
        for x in (small, replace(small, events=scaled))
    )
    assert a.lnL - b.lnL == pytest.approx(200 * np.log(10), abs=1e-3)
    assert a.variance == pytest.approx(b.variance, rel=1e-3)


@pytest.mark.parametrize("name", ["log-2", "pdf-log-2"])
def test_samples_on_and_beyond_the_end_points(name, small):
    analysis = load_analysis(name, min_event_neff=0)
    edge = Samples(np.array([1, 5, 50, 100, 900.0]), *np.full((3, 5), [[0.8], [1e-3], [1.0]]))
    likelihood = Likelihood(analysis.population, replace(small, events={"x": edge}), analysis.cuts)
    p = points(analysis, 1)[0] | {"c1": 2, "c2": 1}
    ends = [(5, 100), (6, 40), (60, 50), (50, 50)]
    found = likelihood(columns([p | {"mmin": low, "mmax": high} for low, high in ends]))
    assert np.isfinite(found.lnL[0]) and (found.lnL[1:] == -np.inf).all()
    assert not found.passes_cuts[1:].any()
