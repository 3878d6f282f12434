# %% [markdown]
# # What drives the Hubble constant?

# %% tags=["parameters"]
output = "results"

# %% [markdown]
# ## Single events
#
# Reweighting the posterior of `log-10-cosmo` shows what it would be without each event.

# %%
import numpy as np

from companion import answers
from companion.influence import RELIABLE
from splinesiren import plots
from splinesiren.sources import load_catalog
from splinesiren.study import Study, say, sigma, table, text

study = Study(output=output)
results = study.results("cosmology")
main, found = results["log-10-cosmo"], answers.summary("drivers")
data, events = main.provenance["data"], load_catalog(main.analysis).events
mass = np.array([np.median(events[name].source_mass()) for name in found["events"]])
moves = np.array(found["without"]) - found["all"][0]
unsure = np.array(found["pareto_k"]) > RELIABLE

fig, ax = plots.figure()
ax.plot(mass[~unsure], moves[~unsure], "o", ms=3, label="reweighting is reliable")
if unsure.any():
    ax.plot(mass[unsure], moves[unsure], "x", ms=5, label="it is not (Pareto k above 0.7)")
ax.axhline(0, color="0.6", lw=0.7)
plots.mass_axis(ax, 5, 110)
ax.set(ylabel="move of the median $H_0$")
ax.legend()
study.show(
    fig,
    "fig-influence",
    "How far $H_0$ moves, in km/s/Mpc, when each event is left out.",
    "Scatter plot of the change in the Hubble constant against each event's mass.",
    data,
    {"move": {"x": mass, "value": moves}},
)
most = [
    f"{text(found['events'][i])} ({mass[i]:.0f} $M_\\odot$, {moves[i]:+.1f}"
    + (", unreliable)" if unsure[i] else ")")
    for i in np.argsort(-np.abs(moves))[:5]
]
say(f"""The largest moves in @fig-influence are for {", ".join(most)}. The posterior's own σ is
{sigma(main):.0f}, so no one event moves it by more than
{np.abs(moves).max() / sigma(main):.1f}σ.""")

# %% [markdown]
# ## Monte Carlo noise
#
# The paper's cuts let the variance of $\ln L$ exceed 1. To see whether that matters, we draw fresh
# samples of every event and fresh injections, and reweight the posterior to each new likelihood.
# The cuts stay those of the first draw, so that the allowed region does not change.

# %%
rows = {"published": found["all"]} | {
    f"fresh draw {i}": x["H0"] for i, x in enumerate(found["fresh"], 1)
}
rows["four times as many"] = found["larger"]["H0"]
_, scatter, larger = answers.drivers()
say(f"""The median variance of $\\ln L$ in this fit is {main.diagnostics["lnL_variance"]:.1f}.
Between {scatter.catalogs} draws of the usual size the median $H_0$ scatters by {scatter.value:.1f},
or {scatter.value / sigma(main):.2f}σ. With four times the samples and injections it moves by
{larger.value:+.1f} (@fig-intervals). Reweighting keeps at least
{min(x["kept"] for x in [*found["fresh"], found["larger"]]):.0%} of the samples.""")

# %% [markdown]
# ## The choice of model
#
# No one number of splines is right, so we average the log-PDF fits of six splines or more. Each
# has the same prior probability, and is weighted by its evidence.

# %%
fits = answers.spline_fits(results)
(full_weights, full), (weights, stable) = (answers.averaged(fits, stable=x) for x in (False, True))
models = {x.name: list(x.interval("H0").values()) for x in fits}
medians = [x[0] for x in models.values()]
models |= {"average, stable prior": stable, "average, full prior": full}
say(f"""With the weights of the stable prior (@tbl-weights), $H_0 = {stable[0]:.0f}^{{+{
    stable[2] - stable[0]:.0f}}}_{{-{
    stable[0] - stable[1]:.0f}}}$ km/s/Mpc. With those of the full prior the median
is {full[0]:.0f}. The {len(fits)} models' own medians run from {min(medians):.0f} to
{max(medians):.0f}, which is {np.ptp(medians) / sigma(main):.1f}σ of `{main.name}`.""")

fig, axes = plots.figure(1, 2, height=3.4)
numbers = {}
for ax, group, title in zip(axes, (rows, models), ("Monte Carlo noise", "models"), strict=True):
    median, low, high = np.array(list(group.values())).T
    ax.errorbar(median, list(group), xerr=[median - low, high - median], fmt="o", ms=4)
    ax.set(xlabel=plots.LABELS["H0"], title=title, xlim=(30, 160))
    ax.invert_yaxis()
    numbers |= {name: {"x": [0.5, 0.16, 0.84], "H0": x} for name, x in group.items()}
numbers = {name.replace(",", ""): x for name, x in numbers.items()}
study.show(
    fig,
    "fig-intervals",
    "Medians and 68% intervals of $H_0$ under other Monte Carlo draws, and under other models.",
    "Two stacks of horizontal error bars.",
    data,
    numbers,
)
table(
    "weights",
    f"The models' weights in each convention for the evidence. Data: {text(data)}.",
    ["analysis", "stable prior", "full prior"],
    [(x.name, f"{a:.0%}", f"{b:.0%}") for x, a, b in zip(fits, weights, full_weights, strict=True)],
)
