import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import build
from companion.scorecard import scorecard
from conftest import ROOT
from links import broken_links
from splinesiren.result import load_result
from splinesiren.study import Study, savage_dickey, text


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    """`./run ...`, writing into a folder of its own."""
    for name in ("docs", "book", "_quarto.yml"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.setattr(build, "ROOT", tmp_path)

    def call(*args):
        monkeypatch.setattr(sys, "argv", ["run", *map(str, args)])
        return build.main(), *capsys.readouterr()

    return call


def test_the_report_renders(run, tmp_path):
    code, _, err = run("report")
    assert code == 0, err
    median = load_result(ROOT / "data/results/log-10-cosmo.h5").interval("H0")["median"]
    page = (tmp_path / "_site/index.html").read_text()
    assert f"{median:.1f}" in page and str(tmp_path) not in page
    assert (tmp_path / "_site/splinesiren.pdf").stat().st_size > 500_000
    for name in ("scorecard.csv", "fig-4.pdf", "fig-a6.png", "beyond.csv"):
        assert (tmp_path / "figures" / name).stat().st_size > 500


def test_a_rerun_leaves_the_published_book_alone(run, tmp_path):
    assert run("chapter", "splines", "-p", "splines", 7, "-p", "degree", 2)[0] == 0
    (page,) = tmp_path.glob("results/splines-*/splines.html")
    assert "7 splines of degree 2" in page.read_text()
    assert not (tmp_path / "_site").exists() and not (tmp_path / "figures").exists()


def test_a_misspelt_parameter_is_refused(run):
    code, _, err = run("chapter", "cosmology", "-p", "spline", 6)
    assert code == 1 and "did you mean 'splines'" in err


def test_a_stale_result_stops_the_report(run, monkeypatch, tmp_path):
    monkeypatch.setattr("splinesiren.embedded.events_digest", lambda: "other")
    code, _, err = run("chapter", "subpopulation")
    assert code == 1 and "low-uniform-4-cosmo is stale: its data have changed" in err
    assert "min on two cores): ./run splinesiren fit" in err and not (tmp_path / ".build").exists()


@pytest.mark.parametrize(
    "cell, cause",
    [("# %%\n1 / 0", "ZeroDivisionError"), ("# %% [markdown]\n# @fig-nowhere", "broken reference")],
)
def test_a_faulty_chapter_fails(cell, cause, run, monkeypatch, tmp_path):
    source = tmp_path / "splines.py"
    source.write_text(f'# %% [markdown]\n# # A\n\n# %% tags=["parameters"]\nseed = 0\n\n{cell}\n')
    monkeypatch.setitem(build.CHAPTERS, "splines", source)
    code, _, err = run("chapter", "splines")
    assert code == 1 and cause in err


def test_links_are_checked(tmp_path):
    page = '<a href="b.html"></a><a href="https://x.test"></a><script src="//x.test/s"></script>'
    (tmp_path / "a.html").write_text(page)
    assert broken_links(tmp_path) == [
        "a.html links to the missing b.html",
        "a.html loads //x.test/s",
    ]


def test_users_text_stays_text():
    words = "<b>*a*|$x$ @fig-1 {{< env HOME >}} [a](b) `c`_\\"
    command = ["quarto", "pandoc", "--to=plain", "--wrap=none"]
    assert (
        subprocess.run(command, input=text(words), text=True, capture_output=True).stdout
        == words + "\n"
    )


def test_any_change_makes_a_fit_of_its_own():
    studies = [Study(), Study(seed=1), Study(splines=6), Study(priors={"H0": [20, 140]})]
    paths = [next(iter(study.needs("cosmology"))) for study in studies]
    assert len(set(paths)) == 4 and [x.parent.parent.name == "data" for x in paths] == [1, 0, 0, 0]
    assert "H0" in studies[3].analysis("log-10").population.fixed


def test_verdicts_follow_the_samples():
    result = load_result(ROOT / "data/results/log-10-cosmo.h5")
    standard = (result["H0"] - result.interval("H0")["median"]) / (
        result.interval("H0")["q84"] - result.interval("H0")["q16"]
    )
    for median, width, verdict in (64, 32, "agrees"), (80, 32, "differs"), (64, 50, "differs"):
        result.samples["H0"] = median + width * standard
        rows = {row.claim: row for row in scorecard({"log-10-cosmo": result})}
        assert rows["H0 in log-10-cosmo"].verdict == verdict
    assert rows["H0 in log-14-cosmo"][3:] == ("no converged fit", "unresolved")


def test_fresh_is_not_ignored_in_a_rerun(run):
    code, _, err = run("report", "--fresh", "-p", "seed", 1)
    assert code == 1 and "takes no other settings" in err


def test_the_savage_dickey_ratio_of_a_normal_posterior():
    result = load_result(ROOT / "data/results/log-10-cosmo.h5")
    result.samples["H0"] = np.random.default_rng(0).normal(80, 15, len(result["H0"]))
    value, error = savage_dickey(result, {"H0": 67.7})
    assert value == pytest.approx(stats.norm.logpdf(67.7, 80, 15) + np.log(190), abs=3 * error)
