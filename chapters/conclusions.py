# %% [markdown]
# # Conclusions

# %% tags=["parameters"]
output = "results"

# %%
from companion.claims import PEAKS, feature_share, tension
from splinesiren.analysis import TABLE
from splinesiren.study import Study, precision, quoted, say

results = Study(output=output).results()
fixed, free, low = (results[x] for x in ("log-10", "log-10-cosmo", "low-uniform-4-cosmo"))
shares = ", ".join(f"{feature_share(fixed, 'peak', *window):.0%}" for window in PEAKS)
largest = max(x.settings["splines"] for x in results.values() if x.analysis.mass == "spline")
say(f"""**The spectrum.** With ten splines, the four peaks that the paper names appear in {shares}
of the posterior samples, from the lightest to the heaviest. That is what this model makes of the
data. [Simulated catalogs](features.ipynb) say how often it makes the same of a spectrum with only
two peaks.

**The Hubble constant.** Ten splines give $H_0 =$ {quoted(free, "H0")} km/s/Mpc, a precision of
{precision(free):.0%}, against {precision(results["log-6-cosmo"]):.0%} for six and
{precision(results["mltp-cosmo"]):.0%} for the two-peak MLTP model. @fig-4 compares the models.
None comes near telling Planck's value from that of SH0ES.

**The low-mass peak.** The {len(low.events)} lightest events give {quoted(low, "H0")}, a precision
of {precision(low):.0%}. Their rate index differs from the whole catalog's by
{tension(results["low-uniform-4"], fixed, "gamma"):.1f}σ, and it
[depends on the selection function](checks.ipynb) at a level that our data cannot check.

**What is open.** This edition holds {len(results)} converged fits, with up to {largest} splines,
and lacks {len(TABLE["pending"])}. We give no verdict on the paper's claims about those. With many
splines the spectrum becomes a few narrow peaks, which the knots can make in many ways, and our
sampler [does not weigh those ways reliably](docs/sampler.md#limits). Such fits are hard, as
the paper says, however fast the likelihood.
We have not run the model whose peak evolves.""")

# %% [markdown]
# Two cautions apply to any analysis of this kind. The stability cuts remove almost all of the
# prior, so a Bayes factor means little until one says [which prior](variants.ipynb) it refers to.
# And one run of a sampler can settle in one mode and look converged, so independent runs are
# needed.
