"""`./run report` and `./run chapter`: execute with papermill, and render with Quarto."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from dataclasses import fields
from pathlib import Path
from typing import Any

import jupytext
import papermill
import yaml  # type: ignore[import-untyped]
from traitlets.config import Config

from links import broken_links
from splinesiren.analysis import TABLE, Analysis
from splinesiren.cli import guarded, parse_value
from splinesiren.errors import FitError, InputError, unknown
from splinesiren.files import digest
from splinesiren.store import converged_fits, why_stale
from splinesiren.study import Study

ROOT = Path(__file__).parents[1]
CHAPTERS = {path.stem: path for path in sorted((ROOT / "chapters").glob("*.py"))}
WHOLE_BOOK = ("events", "injections", "exclude", "priors", "seed")
GROUPS = list(TABLE["published"])
FITS = {name: [name] for name in GROUPS} | dict.fromkeys(
    ("index", "numerics", "conclusions"), GROUPS
)
FITS |= {"drivers": ["cosmology"], "features": ["astrophysics"]}
PUBLISHED_ONLY = ("conclusions", "calibration", "features", "drivers", "variants", "checks")


def accepted(chapter: str) -> list[str]:
    """The names in a chapter's parameters cell."""
    cells = jupytext.read(CHAPTERS[chapter]).cells
    source = next(cell.source for cell in cells if "parameters" in cell.metadata.get("tags", []))
    return [line.split()[0] for line in source.splitlines()]


def minutes(jobs: dict[Path, Analysis]) -> str:
    """A rough cost on two cores, from how the published fits grow with their parameters."""
    seconds = sum(0.036 * max(len(job.population.free), 11) ** 3 for job in jobs.values())
    return f"about {seconds / 60:.0f} min on two cores"


def fit_or_stop(jobs: dict[Path, Analysis], seed: int) -> None:
    todo = {path: job for path, job in jobs.items() if why_stale(path, job)}
    names = ", ".join(job.name for job in todo.values())
    print(f"To fit: {names}; {minutes(todo)}." if todo else "Nothing to fit.", file=sys.stderr)
    converged_fits(todo, seed=seed)


def refit(jobs: dict[Path, Analysis]) -> None:
    """Fit everything aside, and replace the published results only once all have converged."""
    aside = ROOT / "results" / "fresh"
    fit_or_stop({aside / path.name: job for path, job in jobs.items()}, 0)
    for path in jobs:
        (aside / path.name).replace(path)


def check_published(jobs: dict[Path, Analysis]) -> None:
    print(f"Checking {len(jobs)} published results against the likelihood.", file=sys.stderr)
    with ThreadPoolExecutor(2) as pool:
        reasons = pool.map(why_stale, jobs, jobs.values())
    stale = {path: why for path, why in zip(jobs, reasons, strict=True) if why}
    for path, why in stale.items():
        print(f"{jobs[path].name} is stale: {why}", file=sys.stderr)
    if stale:
        cost = minutes({path: jobs[path] for path in stale})
        raise FitError(f"to refit ({cost}): ./run splinesiren fit all --out data/results")
    print("Nothing to fit: the published results are current.", file=sys.stderr)


def execute(chapter: str, stage: Path, values: dict[str, Any]) -> None:
    print(f"Executing {chapter}", file=sys.stderr)
    notebook = jupytext.read(CHAPTERS[chapter])
    notebook.metadata["kernelspec"] = {
        "name": "python3",
        "language": "python",
        "display_name": "Python",
    }
    plain = stage / "notebooks" / f"{chapter}.ipynb"
    jupytext.write(notebook, plain)
    values = {key: value for key, value in values.items() if key in accepted(chapter)}
    local = Config(KernelManager={"transport": "ipc", "ip": f".{chapter}"})  # no network port
    try:
        done = papermill.execute_notebook(
            plain,
            None,
            values,
            progress_bar=False,
            config=local,
            extra_arguments=["--log-level=CRITICAL"],
        )
    except papermill.PapermillExecutionError as error:
        where = f"chapter {chapter}, cell {error.exec_count}"
        raise InputError(f"{where}: {error.ename}: {error.evalue}") from error
    # The chapter shows its parameters itself; papermill's cell would show local paths.
    done.cells = [x for x in done.cells if not any("parameters" in tag for tag in x.metadata.tags)]
    link = f'[Download this chapter\'s notebook](notebooks/{chapter}.ipynb){{download=""}}'
    link = f"[{link}]{{.content-visible when-format='html'}}"
    done.cells.append(jupytext.reads(link, "md").cells[0])
    done.metadata.pop("papermill")
    jupytext.write(done, stage / f"{chapter}.ipynb")


def listed(entries: list[Any], chapters: list[str]) -> list[Any]:
    """A table of contents without the chapters that were not executed."""
    parts = [
        x | {"chapters": listed(x["chapters"], chapters)} if isinstance(x, dict) else x
        for x in entries
    ]
    wanted = [f"{name}.ipynb" for name in ("index", *chapters)]
    return [
        x
        for x in parts
        if (x["chapters"] if isinstance(x, dict) else x in wanted or x.endswith(".md"))
    ]


def render(stage: Path, chapters: list[str], *, pdf: bool) -> None:
    config = yaml.safe_load((ROOT / "_quarto.yml").read_text())
    book = config["book"]
    if not pdf:
        del config["format"]["typst"], book["downloads"]
        book["chapters"] = listed(book["chapters"] + book.pop("appendices"), chapters)
    if "index" not in chapters:
        page = f"# A rerun\n\nOf [one chapter]({chapters[0]}.ipynb)."
        jupytext.write(jupytext.reads(page, "md"), stage / "index.ipynb")
    (stage / "_quarto.yml").write_text(yaml.safe_dump(config))
    shutil.copytree(ROOT / "docs", stage / "docs")
    for name in ("book.css", "references.bib", "references.md", "pdf.lua"):
        shutil.copy(ROOT / "book" / name, stage)
    run = subprocess.run(["quarto", "render"], cwd=stage, capture_output=True, text=True)
    problems = re.findall(r"ERROR.*", run.stderr) or [run.stderr]
    if not run.returncode:
        problems = broken_links(stage / "_site")
    if problems:
        raise InputError("the book did not render: " + "; ".join(problems))


def replace_folder(source: Path, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target)


def parameters(args: argparse.Namespace) -> dict[str, Any]:
    pairs = [*args.parameter, *((key, x) for key in WHOLE_BOOK if (x := vars(args).get(key)))]
    known = accepted(args.name) if args.name else WHOLE_BOOK
    known = [key for key in known if key not in ("output", "fits")]
    values = {}
    for key, value in pairs:
        if key not in known:
            raise unknown("parameter", key, known)
        if key in ("events", "injections"):
            values[key] = value if value == "embedded" else str(Path(value).absolute())
        else:
            values[key] = parse_value(value)
    if ("events" in values) != ("injections" in values):
        raise InputError("give events and injections together; either may be 'embedded'")
    return values


def build(args: argparse.Namespace) -> None:
    if args.name and args.name not in CHAPTERS:
        raise unknown("chapter", args.name, CHAPTERS)
    values = parameters(args)
    publish = not args.name and not values
    if args.fresh and not publish:
        raise InputError("--fresh refits the published results, so it takes no other settings")
    chapters = (
        [args.name] if args.name else [x for x in CHAPTERS if publish or x not in PUBLISHED_ONLY]
    )
    key = f"{args.name or 'report'}-{digest(values)[:8]}"
    values |= {"output": ".", "fits": str(ROOT / "results")}
    study = Study(**{x.name: values[x.name] for x in fields(Study) if x.name in values})
    needed = sorted({name for chapter in chapters for name in FITS.get(chapter, [])})
    if stored := study.needs(*filter(study.is_published, needed)):
        if args.fresh:
            refit(stored)
        check_published(stored)
    if new := study.needs(*(name for name in needed if not study.is_published(name))):
        fit_or_stop(new, study.seed)

    stage = ROOT / ".build" / key
    shutil.rmtree(stage, ignore_errors=True)
    for folder in ("notebooks", "figures"):
        (stage / folder).mkdir(parents=True)
    with chdir(stage), ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda chapter: execute(chapter, stage, values), chapters))
    render(stage, chapters, pdf=publish)
    site = ROOT / "_site" if publish else ROOT / "results" / key
    replace_folder(stage / "_site", site)
    if publish:
        shutil.copytree(stage / "figures", ROOT / "figures", dirs_exist_ok=True)
    print(os.path.relpath(site / f"{args.name or 'index'}.html"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run", description=__doc__)
    parser.set_defaults(name=None, fresh=False)
    commands = parser.add_subparsers(required=True)
    report, chapter = commands.add_parser("report"), commands.add_parser("chapter")
    report.add_argument("--fresh", action="store_true", help="refit the published results")
    chapter.add_argument("name", help=", ".join(CHAPTERS))
    for command in (report, chapter):
        add = command.add_argument
        add("-p", dest="parameter", nargs=2, action="append", default=[], metavar=("KEY", "VALUE"))
        for key in ("events", "injections"):
            add(f"--{key}", metavar="PATH")
    return guarded(build, parser.parse_args())


if __name__ == "__main__":
    raise SystemExit(main())
