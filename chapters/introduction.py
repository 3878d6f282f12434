# %% [markdown]
# # Introduction

# %% tags=["parameters"]
output = "results"

# %% [markdown]
# The expansion of the Universe stretches a gravitational wave as it does light. A binary at
# redshift $z$ therefore looks exactly like a nearby one that is $1+z$ times heavier. Its amplitude
# gives the distance, but no single event can give the redshift.
#
# A population can. Suppose that black holes are born more often at some masses than at others. The
# peaks and edges of their mass spectrum will appear at higher masses in more distant shells, and
# how fast they drift with distance measures the Hubble constant. This is the *spectral siren*
# method [@sirens]. It needs no galaxy and no distance ladder, so it could one day arbitrate between
# the early Universe's value of $H_0$ [@planck] and the higher local one [@shoes].
#
# The catch is that nobody knows the spectrum beforehand. It has to be fitted from the same events,
# and a model that is too stiff can miss the sharp features that carry the signal, or put them in
# the wrong place. The LIGO-Virgo-KAGRA analysis of GWTC-4.0 includes a power law with two peaks
# [@lvk]. @paper replace it with a spline, add basis elements two at a time, and watch what happens.
# They report three things.
#
# 1. The spectrum has four overdensities, near 10, 20, 35 and 60 $M_\odot$. They are about evenly
#    spaced in $\ln m$, as repeated mergers would leave them.
# 2. Resolving them sharpens $H_0$, until at 18 splines the answer jumps to nearly three times the
#    accepted value.
# 3. The 24 lightest events constrain $H_0$ almost as well by themselves, and their merger rate
#    rises faster with redshift than that of the rest.
#
# The paper closes by noting that its larger fits are too slow even on a GPU, and that it would take
# simulated catalogs to tell real structure from over-fitting.
#
# This book repeats the analysis with code that shares nothing with the authors', and with a
# likelihood fast enough for a laptop. Its chapters follow the paper's sections, and its figures
# keep the paper's numbers in their file names. Each fit is run twice and is shown only if the two
# runs agree. A second part then puts the claims to the test on simulated catalogs.
#
# Two limits apply throughout. Our events and selection function are a public approximation of
# GWTC-4.0, and the paper gives few of its prior ranges, so we chose the rest. Either can move a
# result by a fraction of its error. Where we differ by more, we look for the cause.
