# %% [markdown]
# # Are the features real?

# %% tags=["parameters"]
output = "results"

# %% [markdown]
# A flexible spline finds bumps in any finite sample. To see whether those of GWTC-4.0 are stronger
# than chance makes them, we give the same spline catalogs that we know to lack them.
#
# ## Against a spectrum with two peaks
#
# Each mock catalog has 150 events with measurement error, and its truth is one posterior sample of
# our `spl2g` fit: a power law and two Gaussians. On every catalog, real or mock, we find the best
# 10-spline at fixed cosmology, rate and mass ratio, with a mild penalty on steps between its
# coefficients. The *contrast* at $m$ is $\ln p(m)$ less the mean of $\ln p$ at $m/1.3$ and
# $1.3\,m$. A feature's strength is the largest contrast of the right sign in its window. All of
# this was fixed before any mock was drawn.

# %%
import numpy as np

from companion import answers
from splinesiren import plots
from splinesiren.study import Study, log_bayes, say, text

study = Study(output=output)
results = study.results("astrophysics")
data = results["log-10"].provenance["data"]
found = answers.summary("features")
masses = np.array(found["masses"])

fig, ax = plots.figure()
numbers = {"mocks": plots.band(ax, masses, np.array(found["mocks"]), plots.BLUE, "mock catalogs")}
ax.plot(masses, found["real"], "--", color=plots.ORANGE, label="the embedded catalog")
plots.mass_axis(ax, *masses[[0, -1]])
ax.set(ylabel="contrast", ylim=(-4.5, 4.5))
ax.legend()
study.show(
    fig,
    "fig-contrast",
    "Peaks (positive) and dips (negative) of the best spline, against the median, 68% and 90% of "
    "catalogs from the two-peak model.",
    "The contrast of the real catalog against mass, over a band from mock catalogs.",
    f"{data}, and simulated",
    numbers | {"real": {"x": masses, "contrast": found["real"]}},
)
*local, anywhere, narrow = answers.features()
chances = [
    f"the {place} $M_\\odot$ in {x.value:.0%} ± {x.error:.0%}"
    for place, x in zip(answers.PLACES, local, strict=True)
]
say(f"""Of {anywhere.catalogs} mocks, those that match or exceed the real catalog do so for
{", ".join(chances)} (@fig-contrast). These places were chosen after seeing the data. Allowing any
window and either sign, {anywhere.value:.0%} ± {anywhere.error:.0%} of the mocks have a feature as
unusual as the real catalog's best. So the features are
{"" if anywhere.value < 0.05 else "not "}significant at the 5% level. The test is lenient to the
two-peak model, which was fitted to the same events.

The test of the bump is weak. Many mocks have no events much above 70 $M_\\odot$, and the end of a
spectrum has a large contrast too. In a window of 50 to 58 $M_\\odot$, which we chose after seeing
this, the chance is {narrow.value:.0%} ± {narrow.error:.0%}.""")

# %% [markdown]
# ## How many splines do the data support?
#
# The evidence depends on the coefficients' wide prior and on the cuts. A predictive score depends
# on them much less. We leave out each event in turn, and ask how probable the rest make it among
# all possible detections. Reweighting the full posterior does this cheaply [@loo]. It fails for the
# lightest and heaviest events, which set the spectrum's edges, and for any with a Pareto $k$ above
# 0.7: those need a refit.

# %%
found, scores = answers.summary("prediction"), answers.scores()
fig, ax = plots.figure(height=2.6)
sizes = [results[name].settings["splines"] for name in scores]
gains = np.array([scores[name] - scores["log-10"] for name in scores])
series = {
    "leave-one-out score": (gains.sum(1), gains.std(1) * np.sqrt(gains.shape[1])),
    **{
        f"ln B, {words} prior": np.transpose(
            [log_bayes(results[name], results["log-10"], stable=stable) for name in scores]
        )
        for words, stable in (("full", False), ("stable", True))
    },
}
for (label, (value, error)), marker, offset in zip(
    series.items(), "os^", (0, -0.1, 0.1), strict=True
):
    ax.errorbar(np.add(sizes, offset), value, error, fmt=marker, label=label)
ax.axhline(0, color="0.6", lw=0.7)
ax.set(xlabel="splines", ylabel="relative to 10 splines", xticks=sizes)
ax.legend(loc="lower right")
study.show(
    fig,
    "fig-scores",
    "Predictive score and evidence at fixed cosmology. The score's error is from the scatter "
    "between events.",
    "Points with error bars against the number of splines, for three measures of fit.",
    data,
    {label: {"x": sizes, "value": x[0], "error": x[1]} for label, x in series.items()},
)
hard = {event for x in found.values() for event in x["hard"]}
value, error = series["leave-one-out score"]
against = [
    f"{n} splines score {x:+.1f} ± {e:.1f}"
    for n, x, e in zip(sizes, value, error, strict=True)
    if e
]
say(f"""Against ten splines, {", ".join(against)} (@fig-scores). Reweighting fails for
{len(hard)} events under some model, and there we refit.""")
for name, x in found.items():
    for event in np.array(results[name].events)[np.isnan(np.array(x["scores"], float))]:
        say(f"""The refit of `{name}` without {text(event)} did not converge, so that event is left
out of every model's score. Events at the spectrum's edge are the likeliest to be over-fitted, so
this may flatter the larger models.""")

# %% [markdown]
# ## Does the fit predict the catalog?
#
# Each posterior sample of `log-10` predicts a catalog of detections. We compare its sorted masses
# and distances with the real ones, taking one sample of each event under the same population.

# %%
found = answers.summary("checks")
fig, axes = plots.figure(1, 2, height=3, sharey=True)
labels = {"mass": r"detector-frame $M_1$ [$M_\odot$]", "distance": "$d_L$ [Mpc]"}
numbers = {}
for ax, (key, label) in zip(axes, labels.items(), strict=True):
    for kind, colour, style in zip(
        ("predicted", "observed"), plots.COLOURS, plots.STYLES, strict=False
    ):
        low, median, high = found[key][kind]
        ax.fill_betweenx(found["levels"], low, high, color=colour, alpha=0.25, lw=0)
        ax.plot(median, found["levels"], ls=style, color=colour, label=kind)
        numbers[f"{kind} {key}"] = {"x": found["levels"], "q05": low, "median": median, "q95": high}
    ax.set(xlabel=label, ylim=(0, 1))
axes[0].set_ylabel("share of detections below")
axes[0].legend()
study.show(
    fig,
    "fig-predictive",
    "The detected masses and distances, observed and predicted (median and 90%).",
    "Cumulative distributions of mass and distance, with overlapping bands.",
    data,
    numbers,
)
spans = [
    f"{min(found[key]['above']):.0%} to {max(found[key]['above']):.0%} for {key}" for key in labels
]
say(f"""Over all the levels of @fig-predictive, the share of predictions that exceed the observed
value runs from {" and from ".join(spans)}. A misfit would take it near 0 or 100%.""")
