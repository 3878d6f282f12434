"""The evidence of a spline with many coefficients, along a path that is walked both ways.

Smooth spectra of known prior mass are tempered to a smooth posterior. From there one set of chains
is softened until the prior is the stated one, while another starts in the posterior and is
stiffened. Chains lag behind their targets, which lowers the first estimate and raises the second,
by the same amount to first order. The end points, which are the slowest to follow, are held still.
"""

from dataclasses import replace

import numpy as np

from .chains import Chains, Ground
from .space import Space
from .swarm import increment

RUNGS = 40
PENALTY = 5.0  # for the cuts; soft, since the grid can be far out in a comb's effective sizes
SMOOTH_STEP = 4.0  # between neighbouring coefficients, at the stiffest


def ladder(space: Space) -> np.ndarray:
    """Stiffnesses from zero up, spaced so that each changes the chains about equally."""
    slight = space.slope.max() ** 2 / 3  # where the spring is as wide as the prior
    stiffest = max(SMOOTH_STEP**-2, 300 * slight)
    return np.geomspace(slight, stiffest + slight, RUNGS + 1) - slight


def warm(chains: Chains, ground: Ground, cycles: int) -> bool:
    """Take a step in beta, and say whether it was the last."""
    x, target = chains.x, chains.target
    beta = target.beta + increment(x.found.lnL - PENALTY * x.violation, 1 - target.beta)
    beta = 1.0 if beta > 1 - 1e-9 else beta
    chains.advance(ground, replace(target, beta=beta, penalty=PENALTY * beta), cycles)
    return beta == 1


class Crossing:
    def __init__(self, smooth: Chains, rough: Chains, rungs: np.ndarray, cycles: int) -> None:
        """`smooth` knows its own mass, and `rough` its share of the posterior's."""
        self.smooth, self.rough, self.rungs, self.cycles = smooth, rough, rungs, cycles
        self.done, self.share, self.base = 0, rough.log_norm, 0.0
        self.variance = rough.variance
        rough.influence = 0 * rough.influence

    def __str__(self) -> str:
        return f"{self.done}/{RUNGS}"

    def step(self, ground: Ground) -> bool:
        """Go on a little, and say whether the path is at its end."""
        if self.smooth.target.beta < 1:
            if warm(self.smooth, ground, 2 * self.cycles):
                self.base = self.smooth.log_norm
                self.variance += self.smooth.variance
                self.smooth.influence *= 0
            return False
        self.done += 1
        for chains, rung in ((self.smooth, RUNGS - self.done), (self.rough, self.done)):
            chains.advance(ground, replace(chains.target, stiffness=self.rungs[rung]), self.cycles)
        return self.done == RUNGS

    @property
    def bounds(self) -> tuple[float, float]:
        """ln Z by softening, which tends to be low, and by stiffening, which tends to be high."""
        return self.smooth.log_norm - self.share, self.base - self.rough.log_norm

    def result(self) -> tuple[float, float]:
        """ln Z and its variance, which allows that half of either lag is left."""
        low, high = self.bounds
        noise = self.variance + (self.smooth.variance + self.rough.variance) / 4
        return (low + high) / 2, noise + ((high - low) / 4) ** 2
