# %% [markdown]
# # The astrophysical distribution

# %% tags=["parameters"]
events = "embedded"
injections = "embedded"
exclude = []
priors = {}
seed = 0
splines = 10
spacing = "log"
degree = 2
output = "results"
fits = "results"

# %%
import numpy as np

from companion.claims import feature_share, is_comb, overlap, peak_masses
from companion.scorecard import PAPER
from splinesiren import curves, plots
from splinesiren.study import Study, log_bayes, quoted, say, table, text

study = Study(
    events, injections, exclude, priors, seed, splines, spacing, degree, output=output, fits=fits
)
study.describe()

# %% [markdown]
# First we fix the cosmology and ask what the mass spectrum looks like. More splines resolve finer
# structure, and also follow more of the noise.

# %%
results = study.results("astrophysics")
main = results[study.main("astrophysics")]
data = main.provenance["data"]

study.note_pending("astrophysics")
names = [f"log-{n}" for n in (4, 6, 8, 10, 14, 20)]
shown = {name: x for name, x in results.items() if name in names or x is main}
fig, axes = plots.figure(len(shown), height=0.8 + 1.5 * len(shown), sharex=True, squeeze=False)
numbers = {}
for ax, result in zip(axes[:, 0], shown.values(), strict=True):
    numbers[result.name] = plots.spectrum(ax, result)
    if other := results.get({"log-6": "spl2g", "log-10": "4spl"}.get(result.name)):
        label = f"{other.name} (our fit)"
        numbers[other.name] = plots.spectrum(ax, other, plots.ORANGE, "--", label)
    plots.mass_axis(ax)
    ax.legend(loc="upper right")
    ax.label_outer()
for doubling in 2 ** np.arange(4):
    ax.axvspan(8.5 * doubling, 11 * doubling, color="0.9", lw=0, zorder=0)
study.show(
    fig,
    "fig-1",
    "The primary-mass spectrum at fixed cosmology: median, 68% and 90% intervals. Dashed lines "
    "bound the 68% of a parametric model. Each grey strip is at twice the masses of the last.",
    "Probability density against primary mass on logarithmic axes, one panel a model.",
    data,
    numbers,
)

# %% [markdown]
# ## Which features are there?
#
# The paper reports overdensities near 10, 20, 35 and 60 $M_\odot$, and perhaps a dip near 15. A
# band such as those of @fig-1 does not show whether single spectra have them, so we count the
# posterior samples in which $p(m_1)$ turns over inside a window around each. That is a strict
# test: a shoulder on a falling spectrum does not pass it. It also holds only within this model,
# whose prior favours rough spectra. With few splines there is one broad bump, whose top may fall in
# either of the two middle windows.

# %%
table(
    "features",
    f"The share of posterior samples with each feature. Data: {text(data)}.",
    ["feature", *shown],
    [
        [
            f"{kind}, {low} to {high} $M_\\odot$",
            *(f"{feature_share(result, kind, low, high):.0%}" for result in shown.values()),
        ]
        for kind, low, high in PAPER["features"]
    ],
)

# %% [markdown]
# ## A ladder of mergers?
#
# Two equal black holes merge into one of nearly twice their mass. If remnants merge again, each
# peak should have an echo at about double its mass. The paper sees such a ladder in its 20-spline
# fit, and takes the evidence for logarithmic knots over uniform ones as support.

# %%
finest = max(shown.values(), key=lambda x: x.settings["splines"])
peaks = peak_masses(finest)
say(f"""In `{finest.name}`, the finest fit here, the samples that have these peaks put them at
{", ".join(f"{x:.0f}" for x in peaks)} $M_\\odot$. The ratios of neighbours are
{", ".join(f"{x:.1f}" for x in peaks[1:] / peaks[:-1])}. The windows were drawn around the paper's
peaks, and logarithmic knots themselves space features evenly in $\\ln m$, so this is weak
evidence of a ladder. Moreover, {is_comb(finest).mean():.0%} of these spectra are
[combs of thin peaks](cosmology.ipynb), which have a tooth in almost any wide window.""")
factors = [
    "${:.1f} \\pm {:.1f}$ at {}".format(*log_bayes(log, uniform, stable=True), n)
    for n in range(6, 13, 2)
    if (log := results.get(f"log-{n}")) and (uniform := results.get(f"uniform-{n}"))
]
if factors:
    say(f"For log over uniform knots, $\\ln B$ (stable prior) is {', '.join(factors)} splines.")
for other in (results[name] for name in ("spl2g", "4spl") if name in results):
    value, error = log_bayes(other, main)
    say(f"""The 68% band of `{other.name}` overlaps that of `{main.name}` on
{overlap(other, main, 8, 80):.0%} of the range from 8 to 80 $M_\\odot$. Under the full prior its
evidence is {"higher" if value > 0 else "lower"} by $\\ln B = {abs(value):.1f} \\pm {error:.1f}$,
and within the stable part of each prior the difference is
{log_bayes(other, main, stable=True)[0]:+.1f}.""")

# %% [markdown]
# ## The merger rate
#
# The likelihood leaves out the overall rate, but it can be drawn afterwards from the number of
# detections and each sample's sensitive volume. The paper does not give it.

# %%
say(f"""With `{main.name}` the local rate is {quoted(main, "local_rate")} Gpc$^{{-3}}$ yr$^{{-1}}$,
and at low redshift it evolves with $\\gamma =$ {quoted(main, "gamma", 2)} (@fig-rate). The mass
ratios have $\\mu_q =$ {quoted(main, "mu_q", 2)} and $\\sigma_q =$ {quoted(main, "sigma_q", 2)}.""")

fig, (left, right) = plots.figure(1, 2, height=2.8)
z = np.linspace(0, 1.5, 76)
numbers = {
    "dR/dm1": plots.band(left, curves.MASSES, curves.merger_rate(main), plots.BLUE),
    "R(z)": plots.band(right, z, curves.rate_evolution(main, z), plots.BLUE),
}
plots.mass_axis(left)
left.set(yscale="log", ylim=(3e-4, 50), ylabel=r"$dR/dm_1$ [Gpc$^{-3}$ yr$^{-1}$ $M_\odot^{-1}$]")
right.set(yscale="log", xlim=z[[0, -1]], xlabel="redshift", ylabel=r"$R$ [Gpc$^{-3}$ yr$^{-1}$]")
study.show(
    fig,
    "fig-rate",
    f"The merger rate of `{main.name}`: by primary mass today, and in total by redshift.",
    "Two panels of merger rate with uncertainty bands, against mass and against redshift.",
    data,
    numbers,
)
