# %% [markdown]
# # Stability, convergence and provenance

# %% tags=["parameters"]
events = "embedded"
injections = "embedded"
exclude = []
priors = {}
seed = 0
output = "results"
fits = "results"

# %%
from splinesiren.study import Study, log_bayes, quoted, say, shift, table, text

study = Study(events, injections, exclude, priors, seed, output=output, fits=fits)
study.describe()

# %% [markdown]
# ## The cuts and the priors
#
# The stability cuts keep the likelihood where its Monte Carlo sums can be trusted. They also act as
# a prior against sharp spectra, and the rule for the whole catalog does not limit the variance of
# $\ln L$. @tbl-convergence gives that variance for each fit, and how much of its posterior presses
# against a cut. The spline's coefficients are free to rise and fall together, so some of them
# reach the edges of their prior.

# %%
results = study.results()
main = results[study.main("cosmology")]
data = f"Data: {text(main.provenance['data'])}, or simulated for `sim-`."
cases = {
    "log-10-cosmo-halved": "half the particles",
    "log-10-cosmo-narrow": "coefficients from -35 to 75",
    "cubic-log-10-cosmo": "cubic pieces",
    "log-10-cosmo-ln-pieces": "pieces in $\\ln m$",
}
rows = [
    (
        words,
        quoted(x, "H0"),
        f"{shift(x, main):+.2f}",
        "{:.1f} ± {:.1f}".format(*log_bayes(x, main)),
    )
    for name, words in cases.items()
    if (x := results.get(name))
]
if rows:
    study.note_pending("numerics")
    caption = f"Changes to `{main.name}`, which gives $H_0 =$ {quoted(main, 'H0')}. {data}"
    table("robust", caption, ["change", "$H_0$", "shift in σ", "$\\ln B$, full"], rows)

# %% [markdown]
# ## Convergence
#
# Every fit is two runs from different random numbers. The *gap* is the largest difference between
# their cumulative distributions in any parameter. If it is too large the runs go on. Those that
# use mixture proposals exchange them, after which they are no longer independent. The effective
# sample size (ESS) allows for duplicates, correlation and the gap. The book asks for 400, and for
# 1000 in its three main fits. The [sampler's page](docs/sampler.md) has the details.

# %%
rows = []
for name, x in results.items():
    d = x.diagnostics
    cut = d["binding_cut"]
    rows.append(
        [
            name,
            f"{d['ess']:.0f}",
            f"{d['run_gap']:.2f}",
            d["exchanges"],
            f"{d['lnZ']:.1f} ± {d['lnZ_error']:.2f}",
            f"{d['lnL_variance']:.2f}",
            f"{d['near_cut'][cut]:.0%} ({cut.split('_')[1]})" if cut else "none",
        ]
    )
header = ["analysis", "ESS", "gap", "exchanges", "$\\ln Z$"]
header += ["variance of $\\ln L$", "near a cut"]
table(
    "convergence", f"Convergence, and the Monte Carlo noise of the likelihood. {data}", header, rows
)

# %% [markdown]
# ## Provenance

# %%
rows, setups = [], {}
for name, x in results.items():
    p = x.provenance
    versions = ", ".join(f"{package} {version}" for package, version in p["versions"].items())
    setups[f"{p['device']} with {versions}"] = None
    calls = [f"{p['calls'].get(kind, 0):,}" for kind in ("exact", "merged")]
    cost = f"{p['seconds']:.0f}", p.get("cores", "")
    rows.append([name, p["seed"], p["data_digest"][:8], *calls, *cost])
header = ["analysis", "seed", "data digest", "exact calls", "merged calls", "seconds", "cores"]
say(f"""The {len(rows)} fits took
{sum(x.provenance["seconds"] for x in results.values()) / 3600:.1f} hours in all. The times are as
recorded, often beside other work, and are not benchmarks.""")
table("provenance", f"The cost of each fit, on {text('; '.join(setups))}. {data}", header, rows)
