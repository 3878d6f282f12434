# %% [markdown]
# # Other models of the whole catalog

# %% tags=["parameters"]
output = "results"

# %%
from companion.claims import evidence_slope
from companion.scorecard import PAPER
from splinesiren import plots
from splinesiren.study import (
    Study,
    evidence_note,
    log_bayes,
    quoted,
    savage_dickey,
    say,
    table,
    text,
)

study = Study(output=output)
results = study.results("variants")
base = results["log-10"]
data = base.provenance["data"]
study.note_pending("variants")

# %% [markdown]
# ## The evidence, in two conventions
#
# The stability cuts remove most of the prior. Call the share that survives $f$. The evidence under
# the *full* prior counts the rest as having zero likelihood. The evidence under the *stable* prior
# renormalises to what survives, and is higher by $-\ln f$. A nested sampler that redraws rejected
# points without counting them reports the second, so the paper's Table 1 is probably close to it.
# Neither is the evidence of the model without cuts, since $f$ depends on how many samples and
# injections there are.

# %%
rows = []
for name in (x for x in results if x in PAPER["table"] or x.endswith("6000")):
    d, theirs = results[name].diagnostics, PAPER["table"].get(name, ["", ""])
    factors = (log_bayes(results[name], base, stable=stable) for stable in (False, True))
    rows.append(
        [
            name,
            f"{d['ln_stable_fraction']:.1f} ± {d['ln_stable_fraction_error']:.1f}",
            *(f"{value:.1f} ± {error:.1f}" for value, error in factors),
            theirs[0],
            f"{d['lnL_max'] - base.diagnostics['lnL_max']:.1f}",
            theirs[1],
        ]
    )
header = [
    "analysis",
    "$\\ln f$",
    "$\\ln B$, full",
    "$\\ln B$, stable",
    "paper",
    "best $\\ln L$",
    "paper",
]
caption = "The paper's Table 1: Bayes factors and best sampled likelihoods, relative to `log-10`."
table("evidence", f"{caption} Data: {text(data)}.", header, rows)

# %%
for end, cosmology in (("", "fixed"), ("-cosmo", "free")):
    fits = [results[name] for n in range(4, 21, 2) if (name := f"log-{n}{end}") in results]
    full, stable = (evidence_slope(fits, stable=x) for x in (False, True))
    late = log_bayes(results[f"log-20{end}"], results[f"log-14{end}"])
    say(f"""With a {cosmology} cosmology, from 4 to {fits[-1].settings["splines"]} splines, each
added spline changes $\\ln B$ by ${full[0]:+.2f} \\pm {full[1]:.2f}$ under the full prior and by
${stable[0]:+.2f} \\pm {stable[1]:.2f}$ under the stable one. The trend is not straight: from 14
splines to 20, as [combs](cosmology.ipynb) take over, the change under the full prior is
${late[0]:+.1f} \\pm {late[1]:.1f}$.""")
for n in (10, 20):
    if more := results.get(f"log-{n}-6000"):
        full, stable = (log_bayes(more, results[f"log-{n}"], stable=x) for x in (False, True))
        say(f"""Doubling the samples an event changes the evidence of `log-{n}` by ${full[0]:+.1f}
\\pm {full[1]:.1f}$ (full) and ${stable[0]:+.1f} \\pm {stable[1]:.1f}$ (stable).""")

# %% [markdown]
# The full prior charges a model for every wild spectrum that it allows, and the stable one forgives
# those that our Monte Carlo sums cannot evaluate. Whether more splines are "preferred" depends on
# that choice. Our $f$ also differs from the paper's, whose injections are not ours, so we do not
# expect its Bayes factors to be repeated closely. The best likelihoods are the highest values
# that a sampler met, so they scatter by about 2 and grow with its effort. The errors of $\ln f$
# [may be too small](docs/sampler.md#limits), and with them those under the stable prior.
#
# ## A spline for the density itself
#
# In the PDF form the spline is $p(m_1)$, not its logarithm. It cannot make a peak narrower than one
# basis element, but it falls to zero at its end points, so it has sharp edges.

# %%
shown = [x for name, x in results.items() if name.startswith("pdf-")]
fig, numbers = plots.spacings(shown, {x.name: evidence_note(x, base) for x in shown})
study.show(
    fig,
    "fig-a2",
    "The PDF form with a free cosmology (median, 68% and 90%) on uniform knots (orange, dashed) "
    "and logarithmic ones (blue, solid), and the posteriors of $H_0$, with a dotted line at 70. "
    "Bayes factors (stable prior) and best likelihoods are relative to `log-10`.",
    "Mass spectra in two columns and Hubble-constant posteriors in a third, a row a spline count.",
    data,
    numbers,
)
table(
    "pdf-form",
    f"The PDF form's Hubble constants, and its Bayes factors over `log-10`. Data: {text(data)}.",
    ["analysis", "$H_0$", "$\\ln B$, full", "$\\ln B$, stable"],
    [
        (x.name, quoted(x, "H0"), *(f"{log_bayes(x, base, stable=y)[0]:.1f}" for y in (0, 1)))
        for x in shown
    ],
)

# %% [markdown]
# Almost all of this form's prior is stable, so the two conventions rank it very differently against
# the log-PDF form.
#
# ## The most flexible fits
#
# With 20 splines single spectra are [combs](cosmology.ipynb), so a band in @fig-a3 shows where
# their teeth tend to fall, and its median is not a typical spectrum.

# %%
fig = plots.blank(4)
axes = fig.subplot_mosaic("aaH;bbO")
numbers = {}
for key, spacing, colour, style in (
    ("a", "uniform", plots.ORANGE, "--"),
    ("b", "log", plots.BLUE, "-"),
):
    result = [results[name] for n in range(21) if (name := f"{spacing}-{n}-cosmo") in results][-1]
    numbers[result.name] = plots.spectrum(axes[key], result, colour)
    numbers[base.name] = plots.spectrum(axes[key], base, "k", "-.")
    plots.mass_axis(axes[key])
    axes[key].legend(loc="upper right")
    for name in ("H0", "Om0"):
        numbers[f"{result.name} {name}"] = plots.marginal(
            axes[name[0]], result, name, colour, style
        )
axes["H"].axvline(70, color="0.4", lw=0.7, ls=":")
study.show(
    fig,
    "fig-a3",
    "Spectra (median, 68% and 90%) and cosmology on uniform knots (orange, dashed) and logarithmic "
    "ones (blue, solid). Black lines bound the 68% of `log-10`, and the dotted line is at 70.",
    "Two mass spectra, and the posteriors of the Hubble constant and the matter density.",
    data,
    numbers,
)

# %% [markdown]
# ## A check on the evidence
#
# A fixed cosmology is a special case of a free one. The Bayes factor between them is therefore the
# free fit's posterior density at the fixed values, over its prior density there (the Savage-Dickey
# ratio). That is independent of how either evidence was computed.

# %%
rows = []
for n in range(2, 21, 2):
    fixed, free = (results.get(f"log-{n}{end}") for end in ("", "-cosmo"))
    if fixed and free:
        pair = log_bayes(fixed, free), savage_dickey(free, fixed.analysis.population.fixed)
        rows.append([n, *(f"{value:.2f} ± {error:.2f}" for value, error in pair)])
caption = f"$\\ln B$ of a fixed cosmology over a free one, in two ways. Data: {text(data)}."
table("savage-dickey", caption, ["splines", "from the evidences", "Savage-Dickey"], rows)

# %% [markdown]
# The density is averaged over a window of 0.6σ each way, which flattens the posterior's peak and so
# lowers the ratio a little. A gap that remains shows how far an evidence can be trusted: a run that
# has not quite filled the posterior's thin parts reports too low a value, and too small an error.
