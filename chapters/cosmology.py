# %% [markdown]
# # Cosmological inference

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

from companion.claims import is_comb
from companion.scorecard import PAPER
from splinesiren import curves, plots
from splinesiren.study import (
    Study,
    evidence_note,
    log_bayes,
    precision,
    quoted,
    say,
    shift,
    sigma,
    table,
    text,
)

study = Study(
    events, injections, exclude, priors, seed, splines, spacing, degree, output=output, fits=fits
)
study.describe()

# %% [markdown]
# Now $H_0$ and $\Omega_{m,0}$ are fitted together with the spectrum. Nothing tells the fit where
# the features lie. The constraint comes from requiring them to lie at the same source-frame masses
# at every distance, so it is only as good as the assumption that the spectrum does not evolve.

# %%
results = study.results("cosmology")
main = results[study.main("cosmology")]
data = main.provenance["data"]
free = [name for name in ("H0", "Om0") if name in main.samples]
say(
    f"`{main.name}` gives "
    + " and ".join(
        f"{plots.LABELS[x].split(' [')[0]} = {quoted(main, x, 1 + (x != 'H0'))}" for x in free
    )
    + ". @fig-2 has the spectra beside the Hubble constants."
)

study.note_pending("cosmology")

base = results.pop("log-10", main)
splines_only = [
    x for x in results.values() if x.name.endswith("-cosmo") and x.analysis.mass == "spline"
]
shown = [x for x in splines_only if x.settings["splines"] <= 14 or x is main]
fig, numbers = plots.spacings(shown, {x.name: evidence_note(x, base) for x in shown})
study.show(
    fig,
    "fig-2",
    "The spectrum with a free cosmology (median, 68% and 90%) on uniform knots (orange, dashed) "
    "and logarithmic ones (blue, solid), and the posteriors of $H_0$, with a dotted line at 70. "
    f"Bayes factors (stable prior) and best likelihoods are relative to `{base.name}`.",
    "Mass spectra in two columns and Hubble-constant posteriors in a third, a row a spline count.",
    data,
    numbers,
)
table(
    "hubble",
    f"Medians and 68% intervals. The parametric models are our own fits. Data: {text(data)}.",
    ["analysis", "$H_0$", "precision", "$\\Omega_{m,0}$", "$\\gamma$", "above 150"],
    [
        (
            name,
            quoted(x, "H0"),
            f"{precision(x):.0%}",
            quoted(x, "Om0", 2),
            quoted(x, "gamma", 2),
            f"{np.mean(x['H0'] > 150):.1%}" if "H0" in free else "",
        )
        for name, x in results.items()
    ],
)

if laws := results.get("4spl-cosmo"):
    full, stable = (log_bayes(laws, main, stable=x)[0] for x in (False, True))
    say(f"""Four power laws give a median $H_0$ that is {shift(laws, main):+.1f}σ from that of
`{main.name}`. Their evidence over it is $\\ln B = {full:+.1f}$ under the full prior and
${stable:+.1f}$ under the stable one. Such a factor says as much about the priors as about the
data: most of the spline's prior is spent on spectra that no catalog resembles.""")

# %% [markdown]
# ## One posterior, several modes
#
# The knots are tied to the end points $m_\mathrm{min}$ and $m_\mathrm{max}$. Moving those slides
# the knots across the spectrum's features, and more than one alignment can fit. A sampler that
# finds only one reports that alignment's $H_0$ as the model's.

# %%
fig = plots.blank(6)
names = [x for x in ("H0", "Om0", "mmin", "mmax", "gamma") if x in main.samples]
numbers = plots.corner_axes(fig, {plots.BLUE: main}, names)
study.show(
    fig,
    "fig-modes",
    f"The 68% and 90% regions of `{main.name}`.",
    "Corner plot of the cosmology, the spline's end points and the rate index.",
    data,
    numbers,
)
if {"H0", "mmin"} <= set(names):
    lighter = main["mmin"] < np.quantile(main["mmin"], 0.1)
    low, rest = (np.quantile(main["H0"][x], [0.5, 0.16, 0.84]) for x in (lighter, ~lighter))
    say(f"""In @fig-modes, the tenth of the samples with the lowest $m_\\mathrm{{min}}$ have a
median $H_0$ of {low[0]:.0f} (68% from {low[1]:.0f} to {low[2]:.0f}), and the rest have
{rest[0]:.0f} ({rest[1]:.0f} to {rest[2]:.0f}).""")

# %%
if study.is_published("cosmology"):
    best = {name: x[1] for name, x in PAPER["table"].items()}
    deficits = [best[f"log-{n}"] - best[f"log-{n}-cosmo"] for n in (18, 20)]
    ratios = [
        f"{2 * sigma(results[name]) / (plus + minus):.2f} for `{name}`"
        for _, name, parameter, _, plus, minus in PAPER["intervals"]
        if parameter == "H0" and name in results
    ]
    say(f"""## Are our intervals wider than the paper's?

The ratio of our 68% width to theirs is {", ".join(ratios)}. Sampling alone can change such a
ratio: the modes with the lowest $m_\\mathrm{{min}}$, which a chain started from a smooth spectrum
finds first, give {(low[2] - low[1]) / 2 / sigma(main):.1f} times the width of the whole
posterior. We cannot say whether what is left comes from our data or our priors.""")

# %%
if study.is_published("cosmology"):
    many = [results[name] for n in range(10, 21, 2) if (name := f"log-{n}-cosmo") in results]
    say("""## Many splines make a comb

Coefficients may range over 220, and a smooth spectrum needs each within a few units of the next.
Most of the prior is therefore spent on thin peaks with nothing between them. Once the knots are
close enough, the data cannot tell a comb of such peaks from a smooth spectrum, since each mass is
measured only roughly, and the comb wins by its share of the prior (@fig-comb).""")
    fig, axes = plots.figure(1, 2, height=2.6, sharey=True)
    numbers = {}
    for ax, result in zip(axes, (many[0], many[-1]), strict=True):
        for i, row in enumerate(curves.mass_spectrum(result)[:: curves.DRAWS // 3][:3]):
            ax.plot(curves.MASSES, row, ls=plots.STYLES[i], color=plots.COLOURS[i], lw=0.8)
            numbers[f"{result.name} {i + 1}"] = {"x": curves.MASSES, "density": row}
        plots.mass_axis(ax)
        ax.set(title=result.name, yscale="log", ylim=(2e-5, 5), ylabel=plots.DENSITY_LABEL)
        ax.label_outer()
    study.show(
        fig,
        "fig-comb",
        "Three spectra from each of two posteriors.",
        "Smooth spectra with a few bumps on the left, and rows of thin peaks on the right.",
        data,
        numbers,
    )
    rows = []
    for x in many:
        comb, H0 = is_comb(x), x["H0"][x.rows(curves.DRAWS)]
        parts = [f"{np.median(H0[y]):.0f}" if y.mean() > 0.05 else "" for y in (comb, ~comb)]
        noise = f"{x.diagnostics['lnL_variance']:.1f}"
        rows.append([x.settings["splines"], f"{comb.mean():.0%}", *parts, quoted(x, "mmin"), noise])
    table(
        "comb",
        "Combs are spectra that lie below 1% of their top over most of 15 to 60 $M_\\odot$. The "
        f"median $H_0$ is given for groups of over 5% of the posterior. Data: {text(data)}.",
        [
            "splines",
            "combs",
            "their $H_0$",
            "others'",
            plots.LABELS["mmin"],
            "variance of $\\ln L$",
        ],
        rows,
    )
    last = many[-1]
    say(f"""From `{many[0].name}` to `{last.name}` the median $H_0$
moves by {shift(last, many[0]):+.1f}σ, and @tbl-comb shows how it goes with the rise of the combs.
The paper sees such a fall at 16 splines. It should not be read as a better measurement. In
`{last.name}`, {np.mean(last["mmin"] > 9):.0%} of the posterior has $m_\\mathrm{{min}}$ in the top
ninth of our prior, and {last.diagnostics["near_cut"]["min_event_neff"]:.0%} is near the cut on an
event's effective samples. The answer thus depends on the priors and on how many samples an event
has.

## Is there a mode near 180?

The paper finds $H_0 \\approx 180$ with 18 and 20 splines. Its own Table 1 casts doubt on those two
runs. A free cosmology includes the fixed one, so its best likelihood cannot be lower, yet theirs is
lower by {deficits[0]:.0f} and {deficits[1]:.0f}.
That is what a sampler that missed the main mode would leave. The last column of @tbl-hubble has
the weight above 150 in each of our fits. Our data and priors are not quite the paper's, so a low
weight here does not prove its runs wrong.""")
    for n in (18, 20):
        whole, high = (results.get(f"log-{n}-cosmo{end}") for end in ("", "-high"))
        if whole and high:
            widths = [np.ptp(x.settings["priors"]["H0"]) for x in (high, whole)]
            value, error = log_bayes(high, whole)
            say(f"""With {n} splines, a fit confined there gives that region a weight whose
logarithm is ${value + np.log(widths[0] / widths[1]):.1f} \\pm {error:.1f}$.""")
        else:
            say(f"With {n} splines we have no converged fit, so we cannot give the mode's weight.")
