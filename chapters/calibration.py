# %% [markdown]
# # Is the method calibrated?

# %% tags=["parameters"]
output = "results"

# %% [markdown]
# This part is our own work, and has no counterpart in the paper.
#
# ## Mock catalogs with measurement error
#
# A mock event is a true binary and one noisy observation of its chirp mass, mass ratio and
# distance. Whether it is detected depends on that observation alone, and its posterior samples are
# drawn from the same observation. The injections go through the same steps. The errors are set from
# the embedded events (@fig-widths). They are independent and normal, which real errors are not.

# %%
import numpy as np
from scipy.stats import binom

from companion import answers
from splinesiren import embedded, plots
from splinesiren.analysis import load_analysis
from splinesiren.mocks import Mock
from splinesiren.study import Study, say

study = Study(output=output)
fig, axes = plots.figure(1, 3, height=2.5)
numbers = {}
catalogs = {"embedded": embedded.events(1000), "mock": Mock("two-peaks").events(1000)}
for (name, events), colour, marker in zip(catalogs.items(), plots.COLOURS, "ox", strict=False):
    mass = [np.median(x.source_mass()) for x in events.values()]
    widths = np.array(
        [(np.log(m).std(), q.std(), np.log(d).std()) for m, q, d, _ in events.values()]
    )
    for ax, width, label in zip(axes, widths.T, ("\\ln M_1", "q", "\\ln d_L"), strict=True):
        ax.plot(mass, width, marker, color=colour, ms=2.5, mew=0.7, label=name)
        plots.mass_axis(ax, 5, 100)
        ax.set(ylabel=f"width in ${label}$", ylim=(0, 0.6))
    numbers[name] = {"x": mass} | dict(zip(("ln M1", "q", "ln dL"), widths.T, strict=True))
axes[0].legend()
study.show(
    fig,
    "fig-widths",
    "The standard deviation of each event's posterior samples, real and mock.",
    "Three scatter plots of measurement error against mass, for embedded and mock events.",
    "embedded approximation of GWTC-4.0, and simulated",
    numbers,
)

# %% [markdown]
# ## When the model is right
#
# Draw a truth from a prior, simulate a catalog, and fit it under the same prior. If the likelihood
# and the sampler are correct, the truth falls at a uniformly random quantile of the posterior. This
# tests the whole chain, from the Jacobians to the selection term.

# %%
found = answers.summary("calibration")
priors = load_analysis("one-peak").settings()["priors"]
ranges = ", ".join(f"`{k}` {x[0]:g} to {x[1]:g}" for k, x in priors.items() if isinstance(x, list))
(h0, gamma), score = answers.calibration(), answers.summary("score")
least = min(h0.value, gamma.value)
verdict = "a pass" if least > 0.1 else "a narrow pass" if least > 0.025 else "a failure"
say(f"""We did this for {h0.catalogs} catalogs of {found["events"][0]} events from one Gaussian
peak, with {ranges}, and dropped none. The variance cut would remove
{np.mean(found["past_cut"]):.1%} of a posterior on average, and {max(found["past_cut"]):.0%} at
worst. A Kolmogorov-Smirnov test of uniformity (@fig-pp) gives $p = {h0.value:.3f}$ for $H_0$ and $p
= {gamma.value:.3f}$ for $\\gamma$. For two tests together, the 5% level is $p = 0.025$, so this is
{verdict}.

A hundred catalogs can only show an offset of a few tenths of σ. A sharper test of the likelihood is
that its slope at the truth must average to zero. Over {score["events"]} events the slope implies an
offset of ${score["H0"][0]:+.2f} \\pm {score["H0"][1]:.2f}$ of a catalog's σ in $H_0$, and
${score["gamma"][0]:+.2f} \\pm {score["gamma"][1]:.2f}$ in $\\gamma$. Those errors leave out the
noise of the one set of injections that all the catalogs share.""")


def pp_plot(ax, found):
    levels, count = np.linspace(0, 1, 101), len(found["events"])
    ax.fill_between(
        levels, *binom.ppf([[0.025], [0.975]], count, levels).clip(0) / count, color="0.9"
    )
    ax.set(xlabel="posterior quantile", ylabel="share of truths below it", xlim=(0, 1), ylim=(0, 1))
    curves = {}
    for name, style in zip(("H0", "gamma"), plots.STYLES, strict=False):
        share = np.mean(np.array(found[name]["rank"]) <= levels[:, None], axis=1)
        ax.plot(levels, share, ls=style, label=plots.LABELS[name].split(" [")[0])
        curves[name] = {"x": levels, "share": share}
    ax.legend()
    return curves


fig, (left, right) = plots.figure(1, 2, height=3.2)
numbers = pp_plot(left, found)
median, low, high = np.array(found["H0"]["interval"]).T
right.errorbar(found["H0"]["truth"], median, [median - low, high - median], fmt="o", ms=2.5, lw=0.4)
right.axline((70, 70), slope=1, color="k", lw=0.7, ls="--")
right.set(xlabel="true $H_0$", ylabel="fitted $H_0$")
study.show(
    fig,
    "fig-pp",
    "Left: where the truths fall in their posteriors, with the 95% band for a calibrated method. "
    "Right: medians and 68% intervals, which lean towards the prior's middle as they should.",
    "A P-P plot along the diagonal, and fitted against true Hubble constants.",
    "simulated",
    numbers,
)

# %% [markdown]
# ## When the peak is cut out of a population
#
# The paper's subset is not that case. It picks events by their median mass from a spectrum that
# goes on beyond the cut, and then fits them as if the detectors had done all the choosing. To see
# what that costs, we simulate whole catalogs from a power law with two peaks, keep the events with
# a median mass under 13 $M_\odot$, and fit `low-uniform-4-cosmo` with its usual priors and cut.

# %%
found = answers.summary("bias")
fig, axes = plots.figure(1, 3, height=2.7)
numbers = pp_plot(axes[0], found)
for ax, name, answer in zip(axes[1:], ("H0", "gamma"), answers.bias(), strict=True):
    median, low, high = np.array(sorted(found[name]["interval"])).T
    truth = found[name]["truth"][0]
    ax.errorbar(
        np.arange(len(median)), median, [median - low, high - median], fmt="o", ms=2.5, lw=0.7
    )
    ax.axhline(truth, color="k", lw=0.7, ls="--")
    ax.set(xlabel="catalog, in order", ylabel=plots.LABELS[name])
    numbers[f"{name} interval"] = {
        "x": range(len(median)),
        "median": median,
        "q16": low,
        "q84": high,
    }
    say(f"""With a true {plots.LABELS[name].split(" [")[0]} of {truth:g}, the medians of
{answer.catalogs} catalogs are off by ${answer.value:+.1f} \\pm {answer.error:.1f}$ on average,
which is {answer.value / np.mean((high - low) / 2):+.2f} of one catalog's error. The 68% interval
holds the truth in {np.mean((low < truth) & (truth < high)):.0%} of them.""")
study.show(
    fig,
    "fig-bias",
    f"The low-mass analysis on catalogs of {min(found['events'])} to {max(found['events'])} "
    "events, cut from one known population. Bars are 68% intervals, and dashes the truth.",
    "A P-P plot, and the fitted Hubble constant and rate index of each mock catalog.",
    "simulated",
    numbers,
)

# %% [markdown]
# The offsets in @fig-bias combine the cut, the spline's misfit and the pull of wide priors on a
# small sample. They hold for this one truth, which is `two-peaks` in `data/analyses.toml`.
