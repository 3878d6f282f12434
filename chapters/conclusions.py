# %% [markdown]
# # Conclusions

# %% tags=["parameters"]
output = "results"

# %%
from companion.claims import PEAKS, feature_share, is_comb, tension
from splinesiren.analysis import TABLE
from splinesiren.study import Study, precision, quoted, say

results = Study(output=output).results()
fixed, free, low = (results[x] for x in ("log-10", "log-10-cosmo", "low-uniform-4-cosmo"))
shares = ", ".join(f"{feature_share(fixed, 'peak', *window):.0%}" for window in PEAKS)
many = results["log-20-cosmo"]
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

**Many splines.** With twenty, {is_comb(many).mean():.0%} of the spectra are combs of thin peaks,
which the wide prior on the coefficients favours, and $H_0$ is {quoted(many, "H0")}. The share of
that posterior above 150 is {(many["H0"] > 150).mean():.1%}: on our data the paper's value near 180
does not appear. The fit took {many.provenance["cpu_seconds"] / 60:.0f} minutes of processor time.

**What is open.** This edition holds {len(results)} converged fits and lacks
{len(TABLE["pending"])}: those whose peak evolves, and those with 10 and 12 uniform splines.
We give no verdict on the paper's
claims about those.""")

# %% [markdown]
# Two cautions apply to any analysis of this kind. The stability cuts remove almost all of the
# prior, so a Bayes factor means little until one says [which prior](variants.ipynb) it refers to.
# And one run of a sampler can settle in one mode and look converged, so independent runs are
# needed.
