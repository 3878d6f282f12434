"""Toy problems whose evidence is known, with stand-ins that are wrong on purpose."""

import numpy as np
import pytest
from scipy import special, stats

from splinesiren.analysis import load_analysis
from splinesiren.diagnostics import agreement
from splinesiren.errors import FitError
from splinesiren.evidence import bridge, effective_size
from splinesiren.fitting import run_smc
from splinesiren.likelihood import Evaluation, Likelihood
from splinesiren.moves import hop
from splinesiren.population import Model, Population
from splinesiren.priors import Uniform
from splinesiren.run import Problem, Run
from splinesiren.space import Space

SIZE = 5
PRIORS = {f"x{i}": Uniform(-1.0, 1.0) for i in range(SIZE)}
FLAT = Model(None, {})
SPACE = Space(Population(Model(None, PRIORS, modes={"x0": 4}), FLAT, FLAT, PRIORS))


def toy(log_likelihood, violation=lambda x: 0 * x[:, 0]):
    def function(x):
        violations = np.column_stack([0 * x[:, 0], violation(x), 0 * x[:, 0]])
        return Evaluation(log_likelihood(x), *np.ones((4, len(x))), violations)

    return function


def normal(centre, width):
    return lambda x: stats.norm.logpdf(x, centre, width).sum(1)


def box(half_width):
    return lambda x: np.log(np.maximum(np.abs(x) / half_width, 1)).sum(1)


def two_modes(x):
    return np.logaddexp(np.log(0.25) + normal(-0.5, 0.03)(x), np.log(0.75) + normal(0.5, 0.08)(x))


def solve(exact, merge, folder, seed=0):
    estimates, _ = run_smc(Problem(SPACE, exact, merge), 1000, 1000, seed, folder)
    found = agreement(SPACE, estimates, 1000)
    assert found["converged"]
    return found, SPACE.values(np.vstack([run.x.u for run in estimates]))


NARROW = toy(normal(0, 0.1), box(0.1))  # 1e-5 of the prior is allowed
NARROW_LNZ = SIZE * np.log(special.erf(2**-0.5) / 2)


def test_a_tiny_allowed_region(tmp_path):
    rough = toy(normal(0.01, 0.11), box(0.105))
    found, x = solve(NARROW, lambda *_: rough, tmp_path)
    assert found["lnZ"] == pytest.approx(NARROW_LNZ, abs=3 * found["lnZ_error"])
    error = found["ln_stable_fraction_error"]
    assert error < 0.25 and found["ln_stable_fraction"] == pytest.approx(
        np.log(1e-5), abs=3 * error
    )
    assert stats.kstest(x[:, 0], stats.truncnorm(-1, 1, 0, 0.1).cdf).statistic < 0.05


def test_two_modes(tmp_path):
    rough = toy(lambda x: two_modes(x) + 0.5 * x[:, 0])
    found, x = solve(toy(two_modes), lambda *_: rough, tmp_path)
    assert found["lnZ"] == pytest.approx(-SIZE * np.log(2), abs=3 * found["lnZ_error"])
    assert np.mean(x[:, 0] < 0) == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize(
    "coarse",
    [
        toy(normal(0.1, 0.1)),
        toy(lambda x: np.where(x[:, 0] < 0.05, normal(0, 0.1)(x), -np.inf)),
    ],
    ids=["shifted", "loses a region"],
)
def test_a_poor_stand_in_is_refined(coarse, tmp_path):
    exact = toy(normal(0, 0.1))
    found, x = solve(exact, lambda _, points, __: coarse if points < 64 else exact, tmp_path)
    assert found["lnZ"] == pytest.approx(-SIZE * np.log(2), abs=0.1)
    assert stats.kstest(x[:, 0], stats.norm(0, 0.1).cdf).statistic < 0.05


def test_impossible_cuts_are_named(tmp_path):
    hopeless = toy(normal(0, 0.1), lambda x: 1 + x[:, 0] ** 2)
    with pytest.raises(FitError, match="min_injection_neff"):
        solve(hopeless, lambda *_: hopeless, tmp_path)


@pytest.mark.parametrize("steps", [1, 14, 33])
def test_an_interrupted_run_ends_as_an_unbroken_one(steps, tmp_path, monkeypatch):
    problem = Problem(SPACE, NARROW, lambda *_: toy(normal(0.01, 0.11), box(0.105)))
    whole, _ = run_smc(problem, 200, 100, 3, tmp_path / "whole")
    step, done = Run.step, []

    def dying(run):
        step(run)
        done.append(run)
        if len(done) > steps:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Run, "step", dying)
        run_smc(problem, 200, 100, 3, tmp_path / "broken")
    for a, b in zip(whole, run_smc(problem, 200, 100, 3, tmp_path / "broken")[0], strict=True):
        np.testing.assert_array_equal(a.x.u, b.x.u)
        assert a.lnZ == b.lnZ


def test_runs_that_disagree_have_not_converged(tmp_path):
    a, b = run_smc(Problem(SPACE, NARROW, lambda *_: NARROW), 1000, 1000, 0, tmp_path)[0]
    shifted = b._replace(x=b.x._replace(u=b.x.u + 0.5 * b.x.u.std(0)))
    assert not agreement(SPACE, [a, shifted], 1000)["converged"]
    assert not agreement(SPACE, [a, b._replace(lnZ=b.lnZ + 1)], 1000)["converged"]


def test_nessai_climbs_into_the_allowed_region(tmp_path):
    from splinesiren.nested import run_nessai

    run = run_nessai(SPACE, NARROW, 200, 0, tmp_path)
    assert run.lnZ == pytest.approx(NARROW_LNZ, abs=3 * run.lnZ_error)
    assert run.ln_stable_fraction == pytest.approx(
        np.log(1e-5), abs=3 * run.ln_stable_fraction_error
    )
    assert run.x.found.passes_cuts.all()


@pytest.mark.parametrize("name", ["log-20-cosmo", "pdf-uniform-12-cosmo", "evolving-4pl-cosmo"])
def test_nessai_advances_from_the_prior(name, small, tmp_path):
    from splinesiren.nested import sampler

    analysis = load_analysis(name)
    exact = Likelihood(analysis.population, small, analysis.cuts)
    flow = sampler(Space(analysis.population), exact, 100, 0, tmp_path, max_iteration=150)
    flow.run(plot=False, save=False)
    dead = flow.nested_samples["logL"]
    assert dead[149] > dead[0] and (np.diff(dead) >= 0).all()


def test_the_bridge_error_is_the_scatter():
    rng, pulls = np.random.default_rng(0), []
    for _ in range(200):
        ratios = [7 + stats.norm.logpdf(x) - stats.norm.logpdf(x, 2, 2) for x in
                  (rng.normal(0, 1, (8, 50)), rng.normal(2, 2, 400))]  # fmt: skip
        lnZ, error = bridge(*ratios)
        pulls.append((lnZ - 7) / error)
    assert abs(np.mean(pulls)) < 0.25 and 0.8 < np.std(pulls) < 1.2


def test_duplicates_do_not_count_as_samples():
    x, family = np.random.default_rng(0).normal(size=(500, 2)), np.tile(np.arange(500), 4)
    assert effective_size(x[family], np.zeros(2000), family) == pytest.approx(500)


def test_hops_leave_the_prior_unchanged():
    space = Space(load_analysis("log-8").population)
    rng = np.random.default_rng(0)
    u = start = space.draw(rng, 4000)
    for _ in range(30):
        new, jacobian = hop(space, u, rng)
        gain = space.log_prior(new) - space.log_prior(u) + jacobian
        u = np.where((np.log(rng.random(len(u))) < gain)[:, None], new, u)
    assert np.mean(u[:, 0] != start[:, 0]) > 0.5
    for column in space.shares(u).T:
        assert stats.kstest(column, "uniform").pvalue > 0.001
