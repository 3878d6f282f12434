import json
import re
import runpy
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import h5py
import numpy as np
import pytest

from conftest import ROOT
from splinesiren import fitting
from splinesiren.analysis import as_published, load_analysis, published
from splinesiren.catalog import write_injections
from splinesiren.cli import main
from splinesiren.errors import InputError
from splinesiren.result import Result, load_result
from splinesiren.sensitivity import draw_injections
from splinesiren.store import free_path, why_stale

STORED = ROOT / "data" / "results"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory, quick):
    path = tmp_path_factory.mktemp("fit") / "low-gaussian.h5"
    assert main(["fit", "low-gaussian", *quick, "--out", str(path)]) == 0
    return path


def test_names_become_settings():
    a = load_analysis("low-pdf-cubic-uniform-7-cosmo")
    assert (a.splines, a.degree, a.form, a.spacing, a.subset) == (
        7,
        3,
        "pdf",
        "uniform",
        "low-mass",
    )
    assert a.cuts == (0, 0, 1) and a.population.fixed == {"Om0": 0.308}
    assert a.settings()["priors"]["mmax"] == [10, 30]
    assert load_analysis("log-10").cuts == (10, 4, np.inf)
    assert load_analysis("low-spl").settings()["priors"]["mmin"] == [7, 12]


def test_an_analysis_file(tmp_path):
    text = '\ufeffbase = "log-10-cosmo"\r\nsplines = 6\r\n\r\n[priors]\r\nc = [0, 9]\r\nc2 = 4\r\n'
    (tmp_path / "mine.toml").write_bytes(text.encode())
    priors = load_analysis(tmp_path / "mine.toml").settings()["priors"]
    assert [priors.get(x) for x in ("c2", "c6", "c7", "H0")] == [4, [0, 9], None, [10, 200]]
    (tmp_path / "mine.toml").write_text("")
    with pytest.raises(InputError, match="mine.toml: it holds no settings"):
        load_analysis(tmp_path / "mine.toml")


@pytest.mark.parametrize(
    "args, cause",
    [
        (["log-10-cosmos"], "did you mean 'log-10-cosmo'"),
        (["log-10", "--set", "spilnes=4"], "did you mean 'splines'"),
        (["log-10", "--set", "H0=[90, 20]"], "H0 has reversed"),
        (["log-4", "--set", "runs=O5"], "unknown run 'O5'"),
        (["log-4", "--events", "simulated:gaps", "--injections", "embedded"], "'simulated:gap'"),
        (["log-1000"], "splines must be"),
        (["log-10", "--events", "embedded"], "together"),
        (["log-10", "--events", "nowhere", "--injections", "embedded"], "nowhere: no such"),
        (["log-10", "--samples", "5"], "min_event_neff"),
        (["log-4", "--set", "min_injection_neff=1e5"], "min_injection_neff"),
        (["log-4", "--set", "mmin=[300, 400]"], "no valid point"),
    ],
)
def test_bad_requests_get_one_line(args, cause, refused, tmp_path):
    assert cause in refused("fit", *args, "--out", tmp_path / "x.h5")
    assert not list(tmp_path.iterdir())


def test_loglike_repeats_a_fit_and_gives_null_for_zero(fitted, quick, command, refused, tmp_path):
    result, path = load_result(fitted), tmp_path / "points.json"
    point = {name: column[0] for name, column in result.samples.items()}
    path.write_text(json.dumps([point, point | {"sigma": 0}]))
    good, bad = json.loads(command("loglike", "low-gaussian", path, *quick)[1])
    assert good["lnL"] == pytest.approx(result["lnL"][0], abs=1e-3) and good["passes_cuts"] is True
    assert bad["lnL"] is None and bad["passes_cuts"] is False
    path.write_text(json.dumps([point | {"H0": 50}]))
    assert "fixes H0" in refused("loglike", "low-gaussian", path, *quick)


def test_the_evidence_and_rate_match_direct_sums(fitted, command):
    import reference
    from splinesiren.likelihood import Likelihood
    from splinesiren.sources import load_catalog

    result, summary = load_result(fitted), json.loads(command("summary", fitted, "--json")[1])
    a = result.analysis
    catalog, bounds = (
        load_catalog(a),
        np.array([result.settings["priors"][x] for x in result.samples]),
    )
    points = np.random.default_rng(0).uniform(*bounds.T, (60_000, len(bounds)))
    found = Likelihood(a.population, catalog, a.cuts)(points)
    w = found.passes_cuts * np.exp(found.lnL - summary["lnL_max"])
    assert summary["lnZ"] == pytest.approx(np.log(w.mean()) + summary["lnL_max"], abs=0.25)
    assert summary["ln_stable_fraction"] == pytest.approx(
        np.log(found.passes_cuts.mean()), abs=0.25
    )
    for x, ours in zip(points.T, summary["parameters"].values(), strict=True):
        truth = np.quantile(x, 0.5, weights=w, method="inverted_cdf")
        assert ours["median"] == pytest.approx(truth, abs=0.2 * (ours["q84"] - ours["q16"]))

    injections, counts = catalog.injections, []
    for i in range(0, len(result["lnL"]), 4):
        p = a.population.fixed | {name: column[i] for name, column in result.samples.items()}
        with np.errstate(all="ignore"):
            volume = np.exp(reference.log_weights(injections.samples, p, a)).sum()
        counts.append(
            result["local_rate"][i] * injections.years * volume / injections.total_generated
        )
    assert np.mean(counts) == pytest.approx(len(catalog.events), rel=0.1)


def test_a_finished_fit_is_skipped_and_never_overwritten_unasked(fitted, quick, command, caplog):
    before, analysis = fitted.read_bytes(), load_result(fitted).analysis
    assert command("fit", "low-gaussian", *quick, "--out", fitted)[:2] == (0, f"{fitted}\n")
    assert "Already fitted" in caplog.text and fitted.read_bytes() == before
    assert free_path(fitted.parent, analysis, seed=0) == fitted
    assert free_path(fitted.parent, analysis, seed=1).name == "low-gaussian.2.h5"


def test_failures_leave_the_stored_result_alone(fitted, quick, refused, monkeypatch, tmp_path):
    path, result = shutil.copy(fitted, tmp_path / "x.h5"), load_result(fitted)
    unconverged = replace(result, diagnostics=result.diagnostics | {"converged": False})
    monkeypatch.setattr(fitting, "fit", lambda *args, **options: unconverged)
    args = ("fit", "low-gaussian", *quick, "--seed", 1, "--out", path)
    assert "not converged" in refused(*args)
    assert "not converged" in refused("plot", tmp_path / "x.unconverged.h5")

    def full(*args):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(fitting, "fit", lambda *args, **options: result)
    monkeypatch.setattr(h5py.Group, "__setitem__", full)
    assert "No space left" in refused(*args)
    assert path.read_bytes() == fitted.read_bytes() and len(list(tmp_path.iterdir())) == 2


def test_staleness(fitted, small, tmp_path):
    result = load_result(fitted)
    analysis = result.analysis
    assert why_stale(fitted, analysis) is None
    assert why_stale(fitted, analysis.updated({"ess": 10, "particles": 100})) is None
    assert "fewer" in why_stale(fitted, analysis.updated({"ess": 5000}))
    assert "settings" in why_stale(fitted, analysis.updated({"mu": [5, 14]}))
    write_injections(small.injections._replace(total_generated=1e9), tmp_path / "other.h5")
    other = analysis.updated({"events": analysis.events, "injections": tmp_path / "other.h5"})
    assert "data" in why_stale(fitted, other)
    replace(result, derived=result.derived | {"lnL": result["lnL"] + 0.06}).save(tmp_path / "x.h5")
    assert "likelihood" in why_stale(tmp_path / "x.h5", analysis)


@pytest.mark.parametrize("name", published())
def test_published_results_are_current(name):
    assert why_stale(STORED / f"{name}.h5", as_published(name)) is None


@pytest.mark.parametrize("name", ["log-10-cosmo", "low-uniform-4-cosmo"])
def test_injections_that_stop_short_are_caught(name, small):
    from splinesiren.diagnostics import events_at_edge
    from splinesiren.likelihood import Likelihood
    from splinesiren.sources import load_catalog

    analysis, result = load_analysis(name), load_result(STORED / f"{name}.h5")
    catalog, points = load_catalog(analysis), np.column_stack([*result.samples.values()])[::60]
    short, enough = (
        events_at_edge(
            Likelihood(analysis.population, replace(catalog, injections=x), analysis.cuts), points
        )
        for x in (draw_injections(30_000, reach=3.5), small.injections)
    )
    assert short > 1.5 * fitting.MOST_AT_EDGE > 10 * enough


def test_plots_and_exports(fitted, command, refused, tmp_path):
    from popsummary import PopulationResult

    result = load_result(fitted)
    assert "mu " in command("summary", fitted)[1]
    assert len(command("plot", fitted, "--out", tmp_path)[1].split()) == 4
    assert (tmp_path / "low-gaussian-corner.png").stat().st_size > 10_000
    for name in ("x.csv", "x.h5"):
        assert command("export", fitted, tmp_path / name)[0] == 0
        assert "exists" in refused("export", fitted, tmp_path / name)
    table = np.genfromtxt(tmp_path / "x.csv", delimiter=",", names=True)
    np.testing.assert_allclose(table["gamma"], result["gamma"])
    file = PopulationResult(str(tmp_path / "x.h5"))
    np.testing.assert_allclose(
        file.get_hyperparameter_samples(hyperparameters=["mu"]).ravel(), result["mu"]
    )
    masses, rates = file.get_rates_on_grids("mass_1")
    np.testing.assert_allclose(np.trapezoid(rates, masses.ravel()), result["local_rate"], rtol=0.03)


def test_dask_finishes_though_a_worker_is_killed(fitted, quick, tmp_path):
    from distributed import Client, LocalCluster

    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": None, "processes": True}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        address, start = cluster.scheduler_address, [sys.executable, "-m"]
        worker = [*start, "distributed.cli.dask_worker", address, "--host=127.0.0.1"]
        worker += ["--no-nanny", "--no-dashboard", "--nthreads=1"]
        workers = [subprocess.Popen([*worker, f"--name={i}"]) for i in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            (tmp_path / "twin.toml").write_text('base = "low-gaussian"\ngamma = 3')
            names = ["low-gaussian", str(tmp_path / "twin.toml")]
            fit = [*start, "splinesiren", "fit", *names, *quick, f"--out={tmp_path}"]
            job = subprocess.Popen([*fit, f"--scheduler={address}"])
            while job.poll() is None and not all(client.processing().values()):
                time.sleep(0.1)
            time.sleep(8)
            workers[0].kill()
            assert job.wait(timeout=600) == 0
        finally:
            for process in workers:
                process.kill()
    assert load_result(tmp_path / "twin.h5").converged
    np.testing.assert_array_equal(
        load_result(tmp_path / "low-gaussian.h5")["mu"], load_result(fitted)["mu"]
    )


def test_the_page_on_a_users_model(tmp_path, monkeypatch, files):
    """The page's own code, on the small files in place of the embedded catalog."""
    from splinesiren import sources

    load, data = sources.load_catalog, {key: str(path) for key, path in files.items()}
    monkeypatch.setattr(fitting, "load_catalog", lambda a: load(replace(a, **data)))
    model, script = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/own-model.md").read_text(), re.S
    )
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lognormal.py").write_text(model)
    (tmp_path / "script.py").write_text(script)
    result: Result = runpy.run_path("script.py")["result"]
    assert result.converged and 8 < result.interval("peak")["median"] < 13
    assert load_result("lognormal.h5").analysis.population.free == tuple(result.samples)
    assert (tmp_path / "lognormal-spectrum.png").exists()
