"""The `splinesiren` command. Answers go to standard output, and progress to standard error."""

import argparse
import json
import logging
import sys
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import __version__
from .analysis import Analysis, book_effort, load_analysis, published
from .errors import FitError, InputError, unknown
from .likelihood import Likelihood
from .result import load_result
from .sources import load_catalog
from .store import converged_fits, free_path

DATA_OPTIONS = ("events", "injections", "samples", "far", "include", "exclude")


def parse_value(text: str) -> Any:
    """A number, list or table as TOML writes it; anything else is text."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _analysis(name: str, args: argparse.Namespace, **changes: Any) -> Analysis:
    changes |= {key: value for key in DATA_OPTIONS if (value := getattr(args, key)) is not None}
    for setting in args.set:
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set needs KEY=VALUE, not {setting!r}")
        changes[key.strip()] = parse_value(value.strip())
    return load_analysis(name, **changes)


def _list(args: argparse.Namespace) -> None:
    print("\n".join(published()))


def _read_points(path: Path, analysis: Analysis) -> np.ndarray:
    population = analysis.population
    try:
        points = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}") from error
    if not isinstance(points, list) or not all(isinstance(point, dict) for point in points):
        raise InputError(f"{path} must hold a list of {{parameter: value}}")
    for number, point in enumerate(points, 1):
        where = f"{path}, point {number}"
        for name, value in point.items():
            if name not in population.priors:
                raise InputError(f"{where}: {unknown('parameter', name, population.priors)}")
            if type(value) not in (int, float) or not np.isfinite(value):
                raise InputError(f"{where}: {name} must be a finite number, not {value!r}")
            if population.fixed.get(name, value) != value:
                raise InputError(
                    f"{where}: {analysis.name} fixes {name} at {population.fixed[name]}"
                )
        if missing := [name for name in population.free if name not in point]:
            raise InputError(f"{where}: missing {', '.join(missing)}")
    return np.array([[point[name] for name in population.free] for point in points], float)


def _loglike(args: argparse.Namespace) -> None:
    analysis = _analysis(args.analysis, args)
    points, rows = _read_points(args.points, analysis), []
    if len(points):
        found = Likelihood(analysis.population, load_catalog(analysis), analysis.cuts)(points)
        names = ("lnL", "passes_cuts", "min_event_neff", "injection_neff", "variance")
        columns = [
            [x if np.isfinite(x) else None for x in getattr(found, n).tolist()] for n in names
        ]
        rows = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    print(json.dumps(rows, indent=1))


def _fit(args: argparse.Namespace) -> None:
    names = {name: book_effort(name) for name in published() if "all" in args.analysis}
    names |= {name: {} for name in args.analysis if name != "all"}
    analyses = [_analysis(name, args, **effort) for name, effort in names.items()]
    how = {"seed": args.seed, "sampler": args.sampler}
    if args.seed < 0:
        raise InputError(f"the seed must not be negative, and is {args.seed}")
    if args.out is None:
        paths = [free_path(Path("results"), analysis, **how) for analysis in analyses]
    elif len(analyses) > 1 or args.out.is_dir():
        paths = [args.out / f"{Path(analysis.name).name}.h5" for analysis in analyses]
    else:
        paths = [args.out]
    if len(set(paths)) < len(paths):
        raise InputError("two of these analyses have one name, and would share a file")
    converged_fits(dict(zip(paths, analyses, strict=True)), scheduler=args.scheduler, **how)
    print("\n".join(map(str, paths)))


def _summary(args: argparse.Namespace) -> None:
    result = load_result(args.file)
    summary = result.summary()
    if args.json:
        print(json.dumps(summary, indent=1))
        return
    print(f"{result.name}: {len(result.events)} events, {result.provenance['data']}")
    for name, x in summary.pop("parameters").items():
        edge = summary["near_prior_edge"][name]
        note = f"  ({edge:.0%} near a prior edge)" if edge > 0.1 else ""
        print(f"  {name:14}{x['median']:10.4g}   68%: {x['q16']:.4g} to {x['q84']:.4g}{note}")
    for name, value in summary.items():
        if not isinstance(value, dict):
            print(
                f"{name:26}{value if isinstance(value, str | bool | None) else np.round(value, 2)}"
            )


def _plot(args: argparse.Namespace) -> None:
    from .plots import overview

    print(
        "\n".join(
            map(str, overview(load_result(args.file), args.out or args.file.parent, args.file.stem))
        )
    )


def _export(args: argparse.Namespace) -> None:
    from .export import export

    export(load_result(args.file), args.out)
    print(args.out)


def _fetch(args: argparse.Namespace) -> None:
    from .fetch import fetch

    events, injections = fetch(args.catalog, args.out or Path(args.catalog), args.server, args.far)
    print(f"--events {events} --injections {injections}")


def _embed(args: argparse.Namespace) -> None:
    from .densities import write_densities
    from .readers import read_events, read_origins

    write_densities(read_events(args.events), read_origins(args.events), args.out)
    print(args.out)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="splinesiren", description=__doc__)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Any, text: str, *parents: argparse.ArgumentParser) -> Any:
        sub = commands.add_parser(run.__name__[1:], help=text, description=text, parents=parents)
        sub.set_defaults(run=run)
        return sub.add_argument

    data = argparse.ArgumentParser(add_help=False)
    add: Any = data.add_argument
    add("--events", metavar="PATH", help="an HDF5 file, a folder of files, or 'embedded'")
    add("--injections", metavar="PATH", help="an HDF5 file or 'embedded'; goes with --events")
    add("--samples", type=int, metavar="N", help="the most samples an event (3000)")
    add("--far", type=float, help="false-alarm rate a year under which an injection is found (1)")
    add("--include", metavar="NAMES", help="the only events to use, with commas between")
    add("--exclude", metavar="NAMES", help="events to leave out")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting or a prior")

    command(_list, "name the published analyses")
    add = command(_loglike, "evaluate the exact likelihood", data)
    add("analysis", help="a name, or a TOML file")
    add("points", type=Path, help="a JSON list of {parameter: value}")
    add = command(_fit, "sample the posterior and compute the evidence", data)
    add("analysis", nargs="+", help="names, TOML files, or 'all'")
    add("--seed", type=int, default=0)
    add("--sampler", default="smc", choices=("smc", "nessai"))
    add("--out", type=Path, help="the file, or a folder for several (results/)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers")
    add = command(_summary, "print a result's intervals and diagnostics")
    add("file", type=Path)
    add("--json", action="store_true")
    add = command(_plot, "draw a result's mass spectrum and corner plot")
    add("file", type=Path)
    add("--out", type=Path, help="the folder for the figures (beside the result)")
    add = command(_export, "write a result as CSV or popsummary")
    add("file", type=Path)
    add("out", type=Path, help="a new .csv file, or .h5 for popsummary")
    add = command(_fetch, "download and reduce an official release")
    add("catalog", help="gwtc-4.0")
    add("--out", type=Path, help="the folder (the catalog's name)")
    add("--far", type=float, default=1.0, help="the injections' threshold, a year (1)")
    add("--server", default="https://zenodo.org", help="Zenodo or a mirror of its API")
    add = command(_embed, "fit the embedded catalog's event densities")
    add("events", type=Path)
    add("out", type=Path)
    return parser


def guarded(run: Callable[[argparse.Namespace], None], args: argparse.Namespace) -> int:
    """Run a command, turning the faults that a user can mend into one line and an exit status."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("splinesiren").setLevel(logging.INFO)
    try:
        run(args)
    except ModuleNotFoundError as error:
        print(f"splinesiren: {error}; the extras are nessai, dask and popsummary", file=sys.stderr)
        return 1
    except (InputError, FitError, OSError) as error:
        print("splinesiren:", *str(error).split(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("splinesiren: interrupted; the same command takes it up again", file=sys.stderr)
        return 130
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    return guarded(args.run, args)
