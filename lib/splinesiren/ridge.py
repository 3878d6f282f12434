"""A run for splines with many coefficients: `Chains` in place of the swarm, after `stable`.

temper   start from smooth spectra, and turn on the likelihood
relax    let the spectra be as rough as the prior allows
settle   move until the chains have forgotten where they were
sample   move, and reweight with the exact likelihood
weigh    find the evidence by a `Crossing`
"""

import copy
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp
from scipy.stats import rankdata

from .binning import binned
from .chains import Chains, Ground
from .crossing import Crossing, ladder, warm
from .diagnostics import agreement, tolerance
from .evidence import Estimate, effective_size
from .grid import Grid
from .likelihood import Likelihood
from .moves import Particles, Target, evaluate, join, log_leash
from .run import EXACT_MOVES, FEWEST_POINTS, MOST_POINTS, POSTERIOR, Problem, Run, impossible, log
from .space import Space
from .swarm import kish, resample

CYCLES = 6  # in a round
MOST_SETTLING = 200  # rounds
MEMORY = 0.3  # the correlation that counts as forgotten


def suits(space: Space) -> bool:
    """Whether the model is a spline of many coefficients, all with the same uniform prior."""
    model, priors = space.population.mass, [space.priors[i] for i in np.flatnonzero(space.linear)]
    fewest = 11 if model.spans else 9  # uniform knots make combs sooner
    return bool(model.on_spans) and len(priors) >= fewest and len(set(priors)) == 1


class RidgeRun(Run):
    most_lost = 0.04  # a single sample of capped weight can be over 0.01

    def __init__(self, problem: Problem, particles: int, ess: float, seed: list[int]) -> None:
        super().__init__(problem, particles, ess, seed)
        self.count = max(particles // 8, 32)
        self.trail: list[np.ndarray] = []
        self.weighed: list[tuple[Particles, np.ndarray]] = []
        self.paths: list[tuple[float, float]] = []
        self.crossing: Crossing | None = None
        self.content = False  # whether the two runs' evidences agree already
        self._grid: Grid | None = None

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"_grid": None}

    def __str__(self) -> str:
        if self.phase == "stable":
            return super().__str__()
        target = self.chains.target
        dial = {"temper": target.beta, "relax": target.stiffness}.get(self.phase, self.rounds)
        return f"{self.phase} {self.crossing or format(dial, '.3g')}"

    @property
    def ground(self) -> Ground:
        if self._grid is None:
            data, exact = getattr(self.stand_in, "data", None), self.problem.exact
            assert isinstance(exact, Likelihood)
            self._grid = data if isinstance(data, Grid) else binned(exact, self.pilots, 32).data
        return Ground(self.space, self.merged, self._grid, self.rng)

    def _smooth_chains(self, home: np.ndarray | None) -> Chains:
        """Chains on the prior, held to smooth spectra, with the mass that this leaves."""
        stiffest = ladder(self.space)[-1]
        u, log_mass = self.space.draw_stiff(self.rng, 8 * self.count, stiffest**-0.5)
        if home is None:
            self._remerge(u, self.points)
        else:
            many = self.space.draw(self.rng, 2**17)
            log_w = log_leash(self.space, many, home)
            rows = self.rng.permutation(resample(log_w, len(u), self.rng))
            u[:, ~self.space.linear] = many[rows][:, ~self.space.linear]
            log_mass += logsumexp(log_w) - np.log(len(many))
        x = evaluate(self.space, self.merged, u)
        if not np.isfinite(x.found.lnL[: self.count]).any():
            raise impossible(x)
        chains = Chains(self.space, x, self.count, Target(stiffness=stiffest, home=home))
        chains.log_norm = log_mass
        return chains

    def _remerge(self, u: np.ndarray, points: int) -> None:
        super()._remerge(u, points)
        self._grid = None

    def _follow(self, points: int) -> None:
        """Build the stand-in afresh around the chains."""
        self._remerge(self.chains.x.u, points)
        self.chains.x = self.chains.history = evaluate(self.space, self.merged, self.chains.x.u)

    def _begin(self) -> None:
        self.points = FEWEST_POINTS
        self.chains = self._smooth_chains(None)

    def _temper(self) -> None:
        self.rounds += 1
        if done := warm(self.chains, self.ground, 2):
            self.phase, self.rounds = "relax", 0
        if done or self.rounds % 6 == 0:
            self._follow(self.points)

    def _relax(self) -> None:
        target = self.chains.target
        stiffness = target.stiffness / 2
        if stiffness < (self.space.slope.max() / 2) ** 2:
            stiffness, self.phase = 0.0, "settle"
        self.chains.target = replace(target, stiffness=stiffness)
        self.chains.move(self.ground, 4)
        if not stiffness:
            self._follow(self.points)

    def _settle(self) -> None:
        self.chains.move(self.ground, CYCLES)
        self.trail.append(self.chains.x.u)
        self.rounds += 1
        if self.rounds % 12 == 0:
            # The thinner the peaks, the finer the grid that they need.
            self._follow(max(self.points, 64) if kish(self._weighed()[1]) < 0.3 else self.points)
        if self.rounds < 12:
            return
        # The ranks of the last few snapshots, against those half the elapsed time before.
        lag, few = self.rounds // 2, self.rounds // 4 + 1
        u = np.vstack([*self.trail[-few:], *self.trail[-few - lag : -lag]])
        now, then = np.split(rankdata(u, axis=0) * 12**0.5 / len(u), 2)  # of unit variance
        memory, shift = 1 - ((now - then) ** 2).mean(0) / 2, np.abs((now - then).mean(0))
        log.debug("memory %.2f, shift %.2f", memory.max(), shift.max())
        if max(memory.max(), shift.max()) < MEMORY or self.rounds >= MOST_SETTLING:
            self.phase, self.rounds, self.trail = "sample", 0, []

    def _weighed(self) -> tuple[Particles, np.ndarray]:
        exact = evaluate(self.space, self.exact, self.chains.x.u)
        log_w = POSTERIOR.log_density(self.space, exact)
        return exact, log_w - self.target.log_density(self.space, self.chains.x)

    def _sample(self) -> None:
        self.chains.move(self.ground, CYCLES)
        self.rounds += 1
        self.weighed.append(self._weighed())
        if self.rounds % 4:
            return
        x, log_w, family = self._pooled()
        # The median, since one odd weight spoils a round by chance.
        kept = np.median([kish(past) for _, past in self.weighed])
        ess = effective_size(x.u, log_w, family) if kept else 0
        log.debug("kept %.2f (%.2f) on %d points, ess %d", kept, kish(log_w), self.points, ess)
        if kept < 0.05 and self._resettle(x.u):
            return
        if not kish(log_w):
            raise impossible(x)
        # The runs are compared when they seem to have enough, and now and then in any case.
        if self.rounds % (24 if self.estimates else 320) == 0 or (
            ess >= self.ess and not self.estimates
        ):
            self.phase = "weigh"

    def _leashed(self) -> Chains:
        """A copy of the chains with their end points held where the posterior is densest."""
        space, u = self.space, self._pooled()[0].u
        places = space.log_ends(self.chains.x.u)
        early = np.exp(log_leash(space, u[: len(u) // 3], places[:, None]))
        home = places[early.mean(1).argmax()]
        log_w = log_leash(space, u, home)
        w = np.exp(log_w)
        path = copy.deepcopy(self.chains)
        rows = resample(log_w, self.count, self.rng)
        path.x, path.target = evaluate(space, self.merged, u[rows]), replace(self.target, home=home)
        path.move(self.ground, CYCLES)
        path.log_norm = np.log(w.mean())
        path.influence = w.reshape(-1, self.count).mean(0) / w.mean() - 1
        return path

    def _pooled(self) -> tuple[Particles, np.ndarray, np.ndarray]:
        parts, weights = zip(*self.weighed[len(self.weighed) // 8 :], strict=True)
        log_w = np.concatenate(weights)
        # Truncated importance sampling (Ionides 2008), whose bias vanishes as the sample grows.
        log_w = np.minimum(log_w, logsumexp(log_w) - np.log(len(log_w)) / 2)
        return join(parts), log_w, np.tile(np.arange(self.count), len(parts))

    def _resettle(self, u: np.ndarray) -> bool:
        if refined := self.points < MOST_POINTS:
            self._follow(2 * self.points)
            self.phase, self.rounds, self.weighed, self.paths = "settle", 0, [], []
        return refined

    def _weigh(self) -> None:
        """The evidence, unless it is known well enough; then the run's estimate."""
        if self.crossing is None and not self.content:
            rough = self._leashed()
            cycles = int(7 * 1.5 ** len(self.paths))
            smooth = self._smooth_chains(rough.target.home)
            self.crossing = Crossing(smooth, rough, ladder(self.space), cycles)
        if self.crossing:
            if not self.crossing.step(self.ground):
                return
            log.debug("path %s", self.crossing.bounds)
            self.paths.append(self.crossing.result())
        levels, variances = np.transpose(self.paths)
        self.phase, self.crossing = "sample", None
        level = np.average(levels, weights=1 / variances)
        x, log_w, family = self._pooled()
        rows = np.argsort(family, kind="stable")  # so that resampling gives each chain its due
        x, log_w, family = x.take(rows), log_w[rows], family[rows]
        self._estimate(x, log_w, family, int(4 * self.ess), level, 1 / np.sum(1 / variances))

    def _polish(self, x: Particles) -> Particles:
        chains = copy.deepcopy(self.chains)
        chains.x, chains.target = x, POSTERIOR
        for _ in range(EXACT_MOVES):
            chains.drift(replace(self.ground, likelihood=self.exact))
        return chains.x

    @property
    def target(self) -> Target:
        return self.chains.target

    def learn(self, other: Estimate) -> None:
        """Chains cross between modes by themselves, so the runs stay independent."""
        self.lessons += 1
        error = agreement(self.space, [self.estimates[-1], other], self.ess)["lnZ_error"]
        self.content = error < 0.95 * tolerance(self.space)
