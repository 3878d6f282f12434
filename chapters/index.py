# %% [markdown]
# # The black-hole mass spectrum and the Hubble constant

# %% tags=["parameters"]
events = "embedded"
injections = "embedded"
exclude = []
priors = {}
seed = 0
output = "results"
fits = "results"

# %%
import csv
from collections import Counter
from pathlib import Path

from companion.answers import Answer, answers
from companion.scorecard import NO_FIT, RULES, Row, scorecard
from splinesiren import plots
from splinesiren.study import Study, quoted, say, table, text

study = Study(events, injections, exclude, priors, seed, output=output, fits=fits)
study.describe()

# %% [markdown]
# A gravitational-wave signal gives a binary's distance and its redshifted masses. If black holes
# pile up at particular masses, the apparent drift of those masses with distance gives the redshift,
# and so the Hubble constant, with no light at all. The answer depends on how the mass spectrum is
# modelled. [Gennari, Bertheas & Tamanini](https://arxiv.org/abs/2604.14290) (below, *the paper*)
# model it with B-splines and apply that to 150 mergers of GWTC-4.0.
#
# This book repeats their analysis with independent code that runs on a laptop, and says where we
# agree. We have no connection with the authors. Every number of ours is computed as the book is
# built. The published edition uses an [embedded catalog](docs/data.md) that **approximates**
# GWTC-4.0, so small differences from the paper are to be expected. You can
# [rerun a chapter](docs/chapters.md) on the official files, or on your own.

# %%
results = study.results()
full, low = (results[study.main(chapter)] for chapter in ("cosmology", "subpopulation"))
data = full.provenance["data"]
say(f"""From {len(full.events)} mergers we measure $H_0 =$ {quoted(full, "H0")} km/s/Mpc (median and
68% interval). The {len(low.events)} lightest alone give {quoted(low, "H0")}.""")

fig, ax = plots.figure(height=3.2)
numbers = {}
names = "log-14-cosmo", "4spl-cosmo", "mltp-cosmo"
shown = [full, low, *(results[name] for name in names if name in results)]
for result, colour, style in zip(shown, plots.COLOURS, plots.STYLES, strict=False):
    label = result.name if result.analysis.mass == "spline" else f"{result.name} (our fit)"
    if "H0" in result.samples:
        numbers[result.name] = plots.marginal(ax, result, "H0", colour, style, label)
for label, value, error, shade in (("Planck", 67.4, 0.5, "0.2"), ("SH0ES", 73.04, 1.04, "0.7")):
    ax.axvspan(value - error, value + error, color=shade, lw=0, zorder=0, label=label)
ax.legend()
study.show(
    fig,
    "fig-4",
    "The Hubble constant from each model. The bands are the published 68% intervals of "
    "@planck and SH0ES [@shoes].",
    "Posterior densities of the Hubble constant, with narrow bands for Planck and SH0ES.",
    data,
    numbers,
)


# %%
def write(name, header, rows):
    with (Path(output) / "figures" / name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
    return (
        f"[Download it as [CSV]({output}/figures/{name}).]{{.content-visible when-format='html'}}"
    )


if study.is_published("cosmology"):
    rows = [
        (question, f"{value:.3g}", "" if error is None else f"{error:.2g}", catalogs)
        for question, value, error, catalogs in answers(results)
    ]
    say(f"""## Beyond the paper

The book's second part is our own. It asks whether the method is [calibrated](calibration.ipynb),
whether the spectrum's [features are real](features.ipynb), and [what drives](drivers.ipynb) $H_0$.
@tbl-beyond has the answers. {write("beyond.csv", Answer._fields, rows)}""")
    caption = f"$H_0$ is in km/s/Mpc. Data: {text(data)}, and simulated catalogs."
    table("beyond", caption, Answer._fields, [[text(x) for x in row] for row in rows])

# %% [markdown]
# ## Scorecard

# %%
rows = scorecard(results)
tested = [row for row in rows if row.ours != NO_FIT]
counts = Counter(row.verdict for row in tested)
say(f"""We found {len(rows)} numbers and claims in the paper. Of these, {len(rows) - len(tested)}
concern analyses of which this edition has no converged fit; they
are in the CSV file only. Among the rest the verdicts are
{", ".join(f"*{verdict}* {count}" for verdict, count in counts.most_common())}.
{write("scorecard.csv", Row._fields, rows)}

{RULES}""")
cells = [[*map(text, row[:-1]), f"**{row.verdict}**"] for row in tested]
table("scorecard", f"The paper's claims and our results. Data: {text(data)}.", Row._fields, cells)
