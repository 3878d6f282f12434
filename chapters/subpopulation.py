# %% [markdown]
# # The low-mass subpopulation

# %% tags=["parameters"]
events = "embedded"
injections = "embedded"
exclude = []
priors = {}
seed = 0
splines = 4
spacing = "uniform"
degree = 2
output = "results"
fits = "results"

# %%
import numpy as np

from companion.claims import tension
from splinesiren import plots
from splinesiren.diagnostics import NEAR_CUT
from splinesiren.study import Study, precision, quoted, say, shift, table, text

study = Study(
    events, injections, exclude, priors, seed, splines, spacing, degree, output=output, fits=fits
)
study.describe()

# %% [markdown]
# Heavy mergers are few and far, and a wrong model of them biases $H_0$. The paper therefore fits
# the peak near 10 $M_\odot$ by itself, using only events with a median primary mass under about
# 13 $M_\odot$. They are near enough for a power-law rate and a fixed $\Omega_{m,0}$. The injections
# are not cut in mass, which is right if the peak is a population of its own.

# %%
results = study.results("subpopulation")
main = results[study.main("subpopulation")]
data = main.provenance["data"]
say(f"""From {len(main.events)} events, `{main.name}` gives $H_0 =$ {quoted(main, "H0")} km/s/Mpc, a
precision of {precision(main):.0%} (@fig-3).""")

study.note_pending("subpopulation")

full = results.get("log-10-cosmo")
shown = [x for x in results.values() if x is main or x.name == "low-spl-cosmo"]
fig, axes = plots.figure(1, len(shown) + 1, height=2.8)
numbers = {}
for ax, result, colour, style in zip(axes, shown, plots.COLOURS, plots.STYLES, strict=False):
    numbers[result.name] = plots.spectrum(ax, result, colour)
    if "H0" in result.samples:
        numbers[f"{result.name} H0"] = plots.marginal(axes[-1], result, "H0", colour, style)
    if full:
        numbers[full.name] = plots.spectrum(ax, full, "k", "-.")
    plots.mass_axis(ax, 5, 22)
    ax.set(ylim=(1e-3, 3), title=result.name)
if full:
    numbers[f"{full.name} H0"] = plots.marginal(axes[-1], full, "H0", "k", "-.")
axes[-1].axvline(70, color="0.4", lw=0.7, ls=":")
study.show(
    fig,
    "fig-3",
    "The low-mass peak (median, 68% and 90%) and its Hubble constant, with a dotted line at 70."
    + (f" Black dash-dotted lines are `{full.name}`, on the whole catalog." if full else ""),
    "The low-mass spectrum under each model, and Hubble-constant posteriors on the right.",
    data,
    numbers,
)

# %% [markdown]
# ## Does the model matter?
#
# The point of the subset is that one narrow peak leaves little room for a wrong model.
# @tbl-low-mass has the same events under every model of it that we fitted.

# %%
low = {name: x for name, x in results.items() if x.events == main.events}
table(
    "low-mass",
    "Medians and 68% intervals, and the share of each posterior with a variance of $\\ln L$ within "
    f"a factor of {NEAR_CUT} of the cut. Data: {text(data)}.",
    ["analysis", "$H_0$", "$\\gamma$", "near the cut"],
    [
        (
            name,
            quoted(x, "H0"),
            quoted(x, "gamma"),
            f"{x.diagnostics['near_cut']['max_variance']:.0%}",
        )
        for name, x in low.items()
    ],
)
if others := [shift(x, main) for x in low.values() if "H0" in x.samples and x is not main]:
    say(f"The other medians of $H_0$ lie within {np.abs(others).max():.2f}σ of the spline's.")
if unbounded := low.get("low-spl-unbounded-cosmo"):
    say(f"""The paper holds the power law's $m_\\mathrm{{min}}$ above 7 $M_\\odot$ to avoid a second
mode. Without that bound, {np.mean(unbounded["mmin"] < 7):.0%} of our posterior lies below it.
The paper traces the mode to the two lightest events, whose samples we only approximate. That may
explain a difference, but we cannot confirm it.""")

# %% [markdown]
# ## The rate's evolution
#
# The paper finds that the rate of these mergers rises much faster with redshift than that of the
# whole catalog. They span little redshift, so $\gamma$ is measured from a short lever. It trades
# against $H_0$, and it responds strongly to small errors in the detectors' range.

# %%
if {"H0", "gamma"} <= set(main.samples):
    say(f"""In `{main.name}` the correlation between $H_0$ and $\\gamma$ is
{np.corrcoef(main["H0"], main["gamma"])[0, 1]:.2f}.""")
if study.is_published("subpopulation"):
    part, whole = results["low-uniform-4"], results["log-10"]
    say(f"""At fixed cosmology these events give $\\gamma =$ {quoted(part, "gamma")} and the whole
catalog {quoted(whole, "gamma")}, a difference of {tension(part, whole, "gamma"):.1f}σ. The
appendix on the subpopulation looks at what moves it.""")
if evolving := results.get("evolving-4pl"):
    say(f"""## Does the peak move?

A peak that drifted with redshift would be mistaken for a different $H_0$. With the cosmology fixed,
four power laws of which the first may drift give a slope of {quoted(evolving, "mmin_z1")}
$M_\\odot$ per unit redshift.""")
if evolving := results.get("evolving-4pl-cosmo"):
    say(f"With the cosmology free as well, $H_0 =$ {quoted(evolving, 'H0')}.")
