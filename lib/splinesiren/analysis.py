"""An analysis is data: a model, priors, events and cuts, from a name or from a TOML file."""

import re
import runpy
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property, lru_cache
from math import isfinite
from pathlib import Path
from typing import Any

from . import models
from .cosmology import PLANCK
from .errors import InputError, unknown
from .files import DATA, digest
from .likelihood import Cuts
from .population import Model, Population
from .priors import Exponential, Prior, Uniform
from .splines import spline_model

TABLE = tomllib.loads((DATA / "analyses.toml").read_text())
NAME = re.compile(
    r"(?P<low>low-)?(?:(?P<pdf>pdf-)?(?P<cubic>cubic-)?(?P<spacing>log|uniform)-(?P<n>\d+)"
    rf"|(?P<mass>{'|'.join(models.MASS)}))(?P<cosmo>-cosmo)?"
)
CHOICES = {
    "spacing": ("log", "uniform"),
    "degree": (2, 3),
    "form": ("log-pdf", "pdf"),
    "pieces": ("m1", "ln-m1"),
    "subset": ("all", "low-mass"),
    "distance_prior": ("", "dl2", "source-frame"),
}
LIMITS = {
    "splines": (2, 100),
    "samples": (1, 100_000),
    "particles": (100, 100_000),
    "ess": (10, 100_000),
    "far": (1e-9, 1e9),
    "range_factor": (0.5, 2),
    "min_event_neff": (0, 1e9),
    "min_injection_neff": (0, 1e9),
    "max_variance": (1e-9, float("inf")),
}
DOMAINS = {"H0": (1, 300), "Om0": (0, 1), "zp": (0, 100)}


@dataclass(frozen=True)
class Analysis:
    """Every setting of a fit but its seed and sampler. docs/analyses.md describes each."""

    name: str = "custom"
    mass: str | Model = "spline"
    splines: int = 10
    spacing: str = "log"
    degree: int = 2
    form: str = "log-pdf"
    pieces: str = "m1"
    mass_ratio: str | Model = "gaussian"
    rate: str | Model = "madau-dickinson"
    priors: Mapping[str, Any] = field(default_factory=dict)
    events: str = "embedded"
    injections: str = "embedded"
    samples: int = 3000
    subset: str = "all"
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    runs: tuple[str, ...] = ()
    far: float = 1.0
    range_factor: float = 1.0
    distance_prior: str = ""
    labels: tuple[str, ...] = ()
    min_event_neff: float = 10.0
    min_injection_neff: float = 4.0
    max_variance: float = float("inf")
    particles: int = 1000
    ess: int = 1000

    def updated(self, changes: Mapping[str, Any]) -> "Analysis":
        """A copy with settings changed. A parameter's name, or `priors.NAME`, sets its prior."""
        if ("events" in changes) != ("injections" in changes):
            raise InputError("give events and injections together; either may be 'embedded'")
        known = {setting.name for setting in fields(self)} - {"priors"}
        priors = changes.get("priors", {})
        if not isinstance(priors, Mapping):
            raise InputError(f"priors must be a table of parameters, not {priors!r}")
        settings = {key: _checked(key, changes[key]) for key in known & set(changes)}
        other = {key: changes[key] for key in changes if key not in known | {"priors"}}
        new = replace(self, **settings)
        defaults = new._default_priors()
        names = set(defaults) | ({"c"} if new.mass == "spline" else set())
        merged = {key: value for key, value in self.priors.items() if key in names}
        for key, value in {**priors, **other}.items():
            name = key.removeprefix("priors.")
            if name not in names:
                raise unknown("setting or parameter", name, sorted(known | names))
            _prior(name, value)
            merged[name] = value
        return replace(new, priors=merged)

    @cached_property
    def _models(self) -> tuple[Model, Model, Model]:
        spline = spline_model(
            self.splines,
            spacing=self.spacing,
            degree=self.degree,
            form=self.form,
            pieces=self.pieces,
        )
        return (
            _model("mass model", self.mass, models.MASS | {"spline": spline}),
            _model("mass-ratio model", self.mass_ratio, models.MASS_RATIO),
            _model("rate model", self.rate, models.RATE),
        )

    def _default_priors(self) -> dict[str, Prior]:
        return PLANCK | {name: x for model in self._models for name, x in model.priors.items()}

    @cached_property
    def population(self) -> Population:
        mass, mass_ratio, rate = self._models
        priors = self._default_priors()
        for name in priors:
            key = "c" if name not in self.priors and re.fullmatch(r"c\d+", name) else name
            if key in self.priors:
                priors[name] = _prior(name, self.priors[key])
        if self.mass_ratio == "secondary-power-law" and not {"mmin", "delta_m"} <= set(priors):
            raise InputError("secondary-power-law needs a mass model with mmin and delta_m")
        if self.rate == "madau-dickinson":  # a sharper turnover than this defeats interpolation
            steepest = sum(_largest(priors[name]) for name in ("gamma", "kappa"))
            rate = rate if steepest <= 25 else replace(rate, smooth=False)
        return _population(mass, mass_ratio, rate, tuple(priors.items()))

    @property
    def cuts(self) -> Cuts:
        return Cuts(self.min_event_neff, self.min_injection_neff, self.max_variance)

    def settings(self) -> dict[str, Any]:
        """Plain values from which `from_settings` rebuilds this, with every prior written out."""
        plain = {setting.name: getattr(self, setting.name) for setting in fields(self)}
        for key in ("mass", "mass_ratio", "rate"):
            if isinstance(plain[key], Model):
                plain[key] = f"<{plain[key].log_density.__qualname__}>"
        priors = {name: _plain(prior) for name, prior in self.population.priors.items()}
        lists = {key: list(x) for key, x in plain.items() if isinstance(x, tuple)}
        return plain | lists | {"priors": priors}

    def digest(self) -> str:
        return settings_digest(self.settings())


@lru_cache(128)
def _population(mass: Model, mass_ratio: Model, rate: Model, priors: tuple) -> Population:
    """One object for equal populations, so that they share what JAX has compiled."""
    return Population(mass, mass_ratio, rate, dict(priors))


def settings_digest(settings: Mapping[str, Any]) -> str:
    """Changes with any setting that bears on the posterior; the data have a digest of their own.

    Settings that an older result lacks count as having their defaults.
    """
    ignored = ("name", "events", "injections", "distance_prior", "labels", "particles", "ess")
    complete = Analysis().settings() | dict(settings)
    return digest({key: value for key, value in complete.items() if key not in ignored})


def _largest(prior: Prior) -> float:
    return abs(prior) if isinstance(prior, int | float) else max(abs(prior.low), abs(prior.high))


def _plain(prior: Prior) -> Any:
    if isinstance(prior, Uniform):
        return [float(x) for x in asdict(prior).values()]
    return float(prior) if isinstance(prior, int | float) else "exponential"


def _prior(name: str, value: Any) -> Prior:
    if value == "exponential":
        return Exponential()
    bounds = list(value) if isinstance(value, list | tuple) else [value]
    if len(bounds) not in (1, 2) or not all(_number(x) and isfinite(x) for x in bounds):
        raise InputError(f"the prior of {name} must be a number or [low, high], not {value!r}")
    if len(bounds) == 2 and bounds[0] >= bounds[1]:
        raise InputError(f"the prior of {name} has reversed or equal bounds: {value!r}")
    low, high = DOMAINS.get(name, (-float("inf"), float("inf")))
    if min(bounds) < low or max(bounds) > high:
        raise InputError(f"the prior of {name} must lie within {low} to {high}, not {value!r}")
    return Uniform(*map(float, bounds)) if len(bounds) == 2 else float(bounds[0])


def _number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _checked(key: str, value: Any) -> Any:
    default = getattr(Analysis, key)
    if key in CHOICES:
        if value not in CHOICES[key]:
            raise unknown(key, str(value), map(str, CHOICES[key]))
        return type(default)(value)
    if key in LIMITS:
        low, high = LIMITS[key]
        if not (_number(value) and low <= value <= high and type(default)(value) == value):
            kind = "a whole number" if isinstance(default, int) else "a number"
            raise InputError(f"{key} must be {kind} from {low:g} to {high:g}, not {value!r}")
        return type(default)(value)
    if isinstance(default, tuple):
        names = value.replace(",", " ").split() if isinstance(value, str) else value
        if not isinstance(names, list | tuple) or not all(isinstance(x, str) for x in names):
            raise InputError(f"{key} must be a list of names, not {value!r}")
        return tuple(names)
    if not isinstance(value, str | Path | Model):
        raise InputError(f"{key} must be text, not {value!r}")
    return value if isinstance(value, Model) else str(value)


def _model(kind: str, choice: str | Model, built_in: Mapping[str, Model]) -> Model:
    """A built-in model by name, or a user's as `file.py:variable`."""
    if isinstance(choice, Model):
        return choice
    if choice in built_in:
        return built_in[choice]
    path, _, variable = choice.rpartition(":")
    if not path.endswith(".py"):
        raise unknown(kind, choice, built_in)
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    found = {name: x for name, x in runpy.run_path(path).items() if isinstance(x, Model)}
    if variable not in found:
        raise unknown(f"Model in {path}", variable, found)
    return found[variable]


def _named(name: str) -> Analysis:
    if name in TABLE["variants"]:
        changes = dict(TABLE["variants"][name])
        return _named(changes.pop("base")).updated(changes | {"name": name})
    if not (parts := NAME.fullmatch(name)):
        raise unknown("analysis", name, published())
    changes = {"name": name, "mass": parts["mass"] or "spline"}
    if parts["n"]:
        changes |= {"splines": int(parts["n"]), "spacing": parts["spacing"]}
    groups = [key for key in ("pdf", "cubic", "cosmo") if parts[key]] + [changes["mass"]]
    groups += [f"low-{key}" for key in ("all", *groups) if parts["low"]]
    for group in groups:
        changes |= TABLE["presets"].get(group, {})
    return Analysis().updated(changes)


def published(*chapters: str) -> list[str]:
    """The analyses that the book, or some of its chapters, show."""
    names = (name for key in chapters or TABLE["published"] for name in TABLE["published"][key])
    return [name for name in dict.fromkeys(names) if name not in TABLE["pending"]]


def book_effort(name: str) -> dict[str, int]:
    """The sampler's settings for an analysis in the book."""
    return {} if name in TABLE["full_effort"] else TABLE["book_effort"]


def as_published(name: str) -> Analysis:
    return _named(name).updated(book_effort(name))


def is_file(source: object) -> bool:
    """Whether a value of `events` or `injections` is a path, not a name."""
    return source != "embedded" and not str(source).startswith("simulated:")


def _located(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Settings with their files made absolute, so that workers and later commands find them."""
    return {
        key: str(folder / Path(value).expanduser())
        if isinstance(value, str | Path)
        and (".py:" in str(value) or (key in ("events", "injections") and is_file(value)))
        else value
        for key, value in settings.items()
    }


def load_analysis(name: str | Path, /, **changes: Any) -> Analysis:
    """The analysis with a given name, or in a given TOML file, with any settings changed."""
    path = Path(name)
    if path.suffix.lower() != ".toml" and (NAME.fullmatch(str(name)) or not path.is_file()):
        return _named(str(name)).updated(_located(changes, Path.cwd()))
    try:
        written = _located(
            tomllib.loads(path.read_text(encoding="utf-8-sig")), path.absolute().parent
        )
        if not written:
            raise InputError("it holds no settings")
        base = _named(str(written.pop("base"))) if "base" in written else Analysis()
        analysis = base.updated({"name": path.stem} | written)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    return analysis.updated(_located(changes, Path.cwd()))
