# %% [markdown]
# # Data and method

# %% tags=["parameters"]
events = "embedded"
injections = "embedded"
exclude = []
priors = {}
seed = 0
output = "results"
fits = "results"

# %%
import re

import numpy as np

from splinesiren import plots
from splinesiren.analysis import TABLE
from splinesiren.cosmology import PLANCK
from splinesiren.sources import load_catalog
from splinesiren.study import Study, say, table, text

study = Study(events, injections, exclude, priors, seed, output=output, fits=fits)
study.describe()

# %% [markdown]
# ## The events
#
# The paper keeps the GWTC-4.0 black-hole mergers with a false-alarm rate under one a year, less
# the two heaviest and one of very unequal masses. Each event is a cloud of posterior samples in
# detector-frame primary mass $M_1 = m_1 (1+z)$, mass ratio $q$ and luminosity distance $d_L$.
# Simulated signals that the searches found, the *injections*, say which binaries could have been
# seen. Spins are ignored. In the embedded catalog the injections are drawn from a fit to the
# detectors' sensitivity [@sensitivity].

# %%
analysis = study.analysis(study.main("cosmology"))
catalog = load_catalog(analysis)
samples, found = list(catalog.events.values()), catalog.injections
say(f"""Here there are {len(samples)} events with up to {max(x.size for x in samples)} samples each,
and {found.samples.size:,} injections found out of {found.total_generated:,.0f} drawn, over
{found.years:.2f} years of observing. @fig-events shows the events.""")

fig, ax = plots.figure(height=3.4)
mass = np.array([np.quantile(x.source_mass(), [0.16, 0.5, 0.84]) for x in samples]).T
z = np.array([np.quantile(x.redshift(), [0.16, 0.5, 0.84]) for x in samples]).T
ax.errorbar(mass[1], z[1], np.diff(z, axis=0), np.diff(mass, axis=0), "none", alpha=0.25, lw=0.7)
ax.plot(mass[1], z[1], "o", ms=2.5, color=plots.BLUE)
plots.mass_axis(ax, 0.9 * mass.min(), 1.1 * mass.max())
ax.set(ylabel="redshift", ylim=(0, None))
study.show(
    fig,
    "fig-events",
    "Each event's source-frame primary mass and redshift (median and 68%), for "
    f"$H_0 = {PLANCK['H0']}$ and $\\Omega_{{m,0}} = {PLANCK['Om0']}$.",
    "Scatter plot of redshift against primary mass, with error bars.",
    catalog.label,
    {"redshift": {"x": mass[1], "median": z[1]}},
)

# %% [markdown]
# ## The population
#
# Mergers occur at a rate $R_0\, p(m_1)\, p(q)\, \psi(z)$ per comoving volume and source-frame
# time. The mass spectrum $p(m_1)$ is a spline (see the next chapter) and $p(q)$ is a normal
# distribution cut to $[0, 1]$. The rate has the form of @madau,
#
# $$\psi(z) \propto \frac{(1+z)^\gamma}{1 + \left[(1+z)/(1+z_p)\right]^{\gamma+\kappa}},$$
#
# or just $(1+z)^\gamma$ for the nearby, low-mass events. The cosmology is flat $\Lambda$CDM.
#
# ## The likelihood
#
# A sample drawn from a density $\pi(M_1, q, d_L)$ gets the weight
#
# $$w = \frac{p(m_1)\, p(q)\, \psi(z)}{(1+z)^2\, \pi} \frac{dV_c/dz}{d d_L/dz}.$$ {#eq-weight}
#
# The cosmology enters @eq-weight by turning $d_L$ into $z$, and so $M_1$ into $m_1$. With $R_0$
# integrated out, $N$ events give [@selection]
#
# $$\ln L = \sum_i \ln \langle w \rangle_i - N \ln \frac{\sum_j w_j}{N_\mathrm{drawn}},$$
#
# where $\langle w \rangle_i$ is the mean over event $i$'s samples and $j$ runs over the found
# injections. These are Monte Carlo sums, and a sharp enough spectrum rests them on a handful of
# samples. As in the paper, the likelihood is set to zero unless every event has 10 effective
# samples and the injections have $4N$ [@farr]. For the low-mass events the variance of $\ln L$ must
# be under 1 instead [@variance]. The last appendix shows how much these cuts matter.
#
# ## The priors
#
# The paper states the range of the spline's coefficients. **The other ranges are our choice.**

# %%
ranges = {}
for each in study.needs("cosmology", "astrophysics", "subpopulation").values():
    model = each.mass
    model = f"low-mass {model}" if each.subset == "low-mass" else model
    for name, prior in each.settings()["priors"].items():
        shared = re.fullmatch(r"c\d+", name) and name not in each.priors
        if each.name not in TABLE["variants"]:
            ranges.setdefault(("each c" if shared else name, text(prior)), {})[model] = None
everywhere = {model for models in ranges.values() for model in models}
table(
    "priors",
    "The priors. A pair of bounds is uniform, and a single number is the value when fixed.",
    ["parameter", "prior", "models"],
    [
        (text(name), prior, "all" if set(models) == everywhere else text(", ".join(models)))
        for (name, prior), models in sorted(ranges.items())
    ],
)

# %% [markdown]
# ## The sampler
#
# The paper uses nested sampling with nessai [@williams], which we keep as a cross-check. Our
# default is [sequential Monte Carlo](docs/sampler.md). It explores with a cheap stand-in for the
# likelihood, and corrects the result with the exact one.
