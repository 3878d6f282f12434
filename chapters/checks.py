# %% [markdown]
# # Tests of the subpopulation

# %% tags=["parameters"]
output = "results"

# %%
import json
from dataclasses import replace

import numpy as np
from corner import hist2d

from companion.claims import tension, truth_ranks
from splinesiren import curves, plots
from splinesiren.analysis import load_analysis
from splinesiren.files import DATA
from splinesiren.mocks import Mock
from splinesiren.sources import load_catalog
from splinesiren.study import Study, precision, quoted, say, shift, sigma, table, text

study = Study(output=output)
results = study.results("checks")
low, full = results["low-uniform-4-cosmo"], results["log-10-cosmo"]
data = low.provenance["data"]
study.note_pending("checks")

# %% [markdown]
# ## The events
#
# The chirp mass of a light binary is measured very well, but its mass ratio is not. Each event in
# @fig-a4 therefore has a long tail towards a heavier primary.

# %%
events = load_catalog(low.analysis).events
say(f"They are {text(', '.join(events))}.")
fig, ax = plots.figure(height=3.6)
quantiles = []
for i, samples in enumerate(events.values()):
    m1, z, colour = samples.source_mass(), samples.redshift(), plots.COLOURS[i % len(plots.COLOURS)]
    bare = {
        "plot_datapoints": False,
        "plot_density": False,
        "no_fill_contours": True,
        "quiet": True,
    }
    lines = {"colors": colour, "linewidths": 0.6, "alpha": 0.6}
    hist2d(
        m1,
        z,
        ax=ax,
        bins=90,
        range=[(5, 19), (0, 0.5)],
        levels=[0.68],
        smooth=1.5,
        contour_kwargs=lines,
        **bare,
    )
    quantiles.append(x := np.quantile([m1, z], [0.16, 0.5, 0.84], axis=1))
    ax.errorbar(*x[1], np.diff(x[:, 1])[:, None], np.diff(x[:, 0])[:, None], color=colour, lw=1.1)
ax.set(xlim=(5, 19), ylim=(0, 0.5), xlabel=plots.MASS_LABEL, ylabel="redshift")
mass, z = np.array(quantiles)[:, 1].T
study.show(
    fig,
    "fig-a4",
    "The 68% region of each low-mass event at the fixed cosmology. Crosses mark medians and 68% "
    "intervals; colours only tell neighbours apart.",
    "Contours and crosses of redshift against primary mass, clustered near ten solar masses.",
    data,
    {"redshift": {"x": mass, "median": z}},
)

# %% [markdown]
# ## The rate index
#
# @fig-a5 sets the subset beside the whole catalog.


# %%
def comparison(fits, names, truth):
    """A corner plot, and two empty panels beside it."""
    fig = plots.blank(4.2)
    left, right = fig.subfigures(1, 2, width_ratios=[3, 2])
    return fig, right.subplots(2), plots.corner_axes(left, fits, names, truth)


def evolution(ax, result, colour, top):
    z = np.linspace(0, top, 51)
    rate = curves.rate_evolution(result, z)
    ax.set(yscale="log", xlabel="redshift", ylabel=r"$\psi(z)$")
    return plots.band(ax, z, rate / rate[:, :1], colour)


fits = {plots.BLUE: full, plots.PINK: low}
fig, (upper, lower), numbers = comparison(fits, ["gamma", "H0", "Om0"], {})
q = np.linspace(0.1, 1, 46)
for (colour, x), top in zip(fits.items(), (1, 0.5), strict=True):
    numbers[f"{x.name} p(q)"] = plots.band(upper, q, curves.mass_ratio(x, q), colour)
    numbers[f"{x.name} psi(z)"] = evolution(lower, x, colour, top)
upper.set(xlabel="mass ratio", ylabel="$p(q)$", xlim=(0.1, 1), ylim=(0, None))
lower.set(xlim=(0, 1), ylim=(0.8, 300))
study.show(
    fig,
    "fig-a5",
    "The whole catalog (blue) and the low-mass events (pink). Left: 68% and 90% regions. Right: "
    "the mass ratio and the rate's evolution (median, 68% and 90%).",
    "Corner plot of the rate index and cosmology, beside the mass ratio and the rate's evolution.",
    data,
    numbers,
)

# %% [markdown]
# The index $\gamma$ comes from how many distant events there are, against how many the detectors
# could have seen. These events reach only to $z \approx 0.4$, so a small error in the detectors'
# range is a large error in $\gamma$. @tbl-gamma changes one thing at a time.

# %%
cases = {
    "log-10": "the whole catalog",
    "low-uniform-4": "the low-mass events",
    "low-uniform-4-uncut": "without the variance cut",
    "low-uniform-4-shorter": "with the detectors' range 5% shorter",
    "low-uniform-4-o1-o3": "O1 to O3 alone",
    "low-uniform-4-o4a": "O4a alone",
}
rows = [(words, len(results[x].events), quoted(results[x], "gamma")) for x, words in cases.items()]
for source, x in json.loads((DATA / "o3-validation.json").read_text()).items():
    interval = (
        f"${x['median']:.1f}^{{+{x['q84'] - x['median']:.1f}}}_{{-{x['median'] - x['q16']:.1f}}}$"
    )
    rows.append((f"O3 alone, with the {source} injections", x["events"], interval))
caption = f"""The rate index at fixed cosmology. The last two rows are stored by `benchmarks/o3.py`,
which needs the LVK's own O3 injections. Data: {text(data)}."""
table("gamma", caption, ["case", "events", "$\\gamma$"], rows)

whole, part, uncut, shorter, early, late = (results[name] for name in cases)
moves = [np.median(x["gamma"]) - np.median(part["gamma"]) for x in (uncut, shorter)]
say(f"""The low-mass index is {tension(part, whole, "gamma"):.1f}σ above the whole catalog's.
Lifting the variance cut moves it by {moves[0]:+.1f}, and a range 5% shorter by {moves[1]:+.1f}. O4a
and the earlier runs differ by {tension(late, early, "gamma"):.1f}σ.

Together they give a
{"lower" if shift(part, early, "gamma") < 0 else "higher"} index than O1 to O3 alone, because the
joint fit also sees how the events divide between the runs: a steep rate would put more of them in
the more sensitive O4a. So the runs' relative sensitivity matters too. We have no real injections
for O4a, and the selection function is the likeliest cause of any gap between our index and the
paper's.""")

# %% [markdown]
# ## A simulated catalog
#
# To test the idea of fitting one peak alone, the paper simulates two tapered power laws with a gap
# between them, and fits the true values of the detected events, with no measurement error. We do
# the same with a population of our own choosing, at the sensitivity of O4b.

# %%
both, peak, fixed = (results[x] for x in ("sim-cosmo", "sim-low-cosmo", "sim-low"))
truth = Mock("gap").truth()
fits = {plots.BLUE: both, plots.GREEN: peak, plots.ORANGE: fixed}
renamed = fits | {plots.BLUE: replace(both, samples=both.samples | {"mmin": both["mmin_a"]})}
names = ["H0", "gamma", "mmin"]
fig, (upper, lower), numbers = comparison(renamed, names, truth | {"mmin": truth["mmin_a"]})
for colour, x in list(fits.items())[1::-1]:
    numbers[x.name] = plots.spectrum(upper, x, colour)
    numbers[f"{x.name} psi(z)"] = evolution(lower, x, colour, 1)
population = load_analysis("gap").population
upper.plot(curves.MASSES, population.mass_density(curves.MASSES, truth), "k--", lw=0.8)
lower.plot([0, 1], population.rate_evolution([0, 1], truth), "k--", lw=0.8)
lower.set_xlim(0, 1)
study.show(
    fig,
    "fig-a6",
    "A simulated catalog: all of it (blue), its low-mass events (green), and those with $H_0$ "
    "fixed (orange). Black dashes are the truth. Regions and bands hold 68% and 90%.",
    "Corner plot of the recovered parameters, beside the mass spectrum and the rate's evolution.",
    both.provenance["data"],
    numbers,
)
ranks = [rank for x in fits.values() for rank in truth_ranks(x).values()]
inside = sum(0.025 < rank < 0.975 for rank in ranks)
say(f"""Of {len(both.events)} detections, {len(peak.events)} are in the low-mass peak. The truth
lies inside {inside} of the {len(ranks)} 95% intervals of @fig-a6. The peak alone measures $H_0$ to
{precision(peak):.0%}, against {precision(both):.0%} for the whole catalog, and its interval for
$\\gamma$ is {sigma(peak, "gamma") / sigma(both, "gamma"):.1f} times as wide. This is the easy case,
with a clean gap and perfect measurements; [our own simulations](calibration.ipynb) have
neither.""")
