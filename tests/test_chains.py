"""The sampler for many coefficients: its force, its moves and its evidence."""

import pickle
from dataclasses import replace
from functools import partial

import jax
import numpy as np
import pytest
from scipy import stats

from splinesiren.analysis import load_analysis
from splinesiren.binning import binned
from splinesiren.chains import Chains, Ground
from splinesiren.fitting import stand_in
from splinesiren.glide import force
from splinesiren.likelihood import Evaluation, Likelihood
from splinesiren.moves import Target, evaluate
from splinesiren.ridge import RidgeRun, suits
from splinesiren.run import Problem
from splinesiren.space import Space


def setting(name, catalog, **changes):
    analysis = load_analysis(name, **changes)
    space = Space(analysis.population)
    return space, Likelihood(analysis.population, catalog, analysis.cuts)


def gentle(space, seed=0):
    """A point with a wavy spectrum that covers every event."""
    p = {"H0": 75, "Om0": 0.3, "mmin": 3, "mmax": 160, "mu_q": 0.8, "sigma_q": 0.3}
    p |= {"gamma": 3, "kappa": 3, "zp": 2}
    ridge = space.population.mass.ridge
    waves = np.random.default_rng(seed).normal(20 - 8 * np.linspace(0, 1, len(ridge)), 1)
    p |= dict(zip(ridge, waves, strict=True))
    return np.array([[p[name] for name in space.names]], float)


@pytest.mark.parametrize(
    "name", ["log-12-cosmo", "uniform-12", "cubic-log-10-cosmo", "log-10-cosmo-ln-pieces"]
)
def test_the_force_is_the_slope_of_the_exact_likelihood(name, small):
    space, exact = setting(name, small)
    x, population = gentle(space), space.population
    grid = binned(exact, np.repeat(x, 2, 0), 64).data
    moving = [*space.ends, *np.flatnonzero(space.linear)]
    names, z = tuple(space.names[i] for i in moving), np.float32(x[0, moving])
    z[:2] = np.log(z[:2])
    gradient = jax.jit(lambda z: force(population, grid, names, population.params(x[0]))(z))
    # The work along each axis, since the bins put a ripple on the force itself.
    for i, (column, reach) in enumerate(zip(moving, [0.1, 0.1, *[1] * (len(z) - 2)], strict=True)):
        offsets = reach * np.eye(len(z))[i] * np.linspace(-0.95, 0.95, 20)[:, None]
        work = 2 * reach * np.mean([gradient(np.float32(z + offset))[i] for offset in offsets])
        pair, both = np.repeat(x, 2, 0), z[i] + np.array([-reach, reach])
        pair[:, column] = np.exp(both) if i < 2 else both
        assert work == pytest.approx(np.diff(exact(pair).lnL)[0], abs=0.2, rel=0.1)


def toy(log_likelihood):
    return lambda x: Evaluation(log_likelihood(x), *np.ones((4, len(x))), np.zeros((len(x), 3)))


def test_cycles_leave_the_prior_unchanged(small):
    """The force pulls towards the data, and the acceptance must undo that."""
    space, exact = setting("log-12-cosmo", small)
    rng, flat = np.random.default_rng(0), toy(lambda x: 0 * x[:, 0])
    ground = Ground(space, flat, binned(exact, np.repeat(gentle(space), 2, 0), 32).data, rng)
    start = evaluate(space, flat, space.draw(rng, 1500))
    chains = Chains(space, start, 1500, Target(beta=0.001))
    chains.move(ground, 6)
    assert np.abs(stats.pearsonr(start.u, chains.x.u).statistic).max() < 0.7
    for column in space.shares(chains.x.u).T:
        assert stats.kstest(column, "uniform").pvalue > 0.0005


NARROW = {"c": [0, 8], "mmin": [2, 4], "mmax": [100, 200], "mu_q": 0.8, "sigma_q": 0.3}
NARROW |= {"kappa": 3, "zp": 2, "min_event_neff": 1, "min_injection_neff": 0}


@pytest.fixture(scope="module")
def narrow(small):
    """Priors so narrow that plain Monte Carlo gives the evidence and the posterior."""
    space, exact = setting("log-11", small, **NARROW)
    return Problem(space, exact, lambda pilots, points, _: binned(exact, pilots, points))


def test_the_evidence_and_posterior_are_those_of_plain_monte_carlo(narrow):
    space, run = narrow.space, RidgeRun(narrow, 256, 150, [0])
    while not run.estimates:
        run.step()
    (found,) = run.estimates

    # Importance sampling, from a Gaussian that is wider than the posterior.
    u = found.x.u
    wide = stats.multivariate_normal(u.mean(0), 1.5 * np.cov(u.T), seed=0)
    x = evaluate(space, narrow.exact, wide.rvs(40_000))
    log_w = Target(1, np.inf).log_density(space, x) - wide.logpdf(x.u)
    w = np.exp(log_w - log_w.max())
    assert w.sum() ** 2 / (w**2).sum() > 200
    assert found.lnZ == pytest.approx(np.log(w.mean()) + log_w.max(), abs=3 * found.lnZ_error)
    assert (np.abs(np.average(x.u, 0, w) - u.mean(0)) < 0.3 * u.std(0)).all()


def test_a_saved_run_goes_on_as_an_unbroken_one(narrow):
    whole = RidgeRun(narrow, 100, 20, [0])
    while whole.phase != "weigh":
        whole.step()
    whole.step()
    copy = pickle.loads(pickle.dumps(whole))
    copy.problem = narrow
    for run in (whole, copy):
        for _ in range(3):
            run.step()
    assert copy.crossing.smooth.log_norm == whole.crossing.smooth.log_norm != 0


@pytest.mark.parametrize(
    ("changes", "samples"),
    [({"mmin": 3, "mmax": 160}, 250), ({"c5": 20, "mmax": 160, "min_event_neff": 0}, 1)],
    ids=["fixed end points", "a fixed coefficient, and one sample an event"],
)
def test_chains_reach_the_posterior_of_unusual_problems(changes, samples, small):
    events = {name: x.take(slice(samples)) for name, x in small.events.items()}
    space, exact = setting("log-12", replace(small, events=events), **changes)
    assert suits(space)
    run = RidgeRun(Problem(space, exact, partial(stand_in, exact)), 100, 20, [0])
    run.phase = "temper"
    run._begin()
    before = np.median(run.chains.x.found.lnL)
    while run.phase != "settle":
        run.step()
    exact, log_w = run._weighed()
    assert np.median(exact.found.lnL) > before + 10 and np.isfinite(log_w).mean() > 0.1
