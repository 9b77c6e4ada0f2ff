"""Compares mapsc's build of random kernels, loops and pipelines with their plain build. See docs/testing.md."""

import argparse
import dataclasses
import json
import os
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from choices import CaseId
from families import FAMILIES, generate
from programs import HERE, Batch, Builder, BuildError, write_sources
from report import print_coverage, print_summary
from trial import Result, goal, judge


def parse_cases(text: str) -> list[CaseId]:
    first, dash, last = text.partition("-")
    case = CaseId.parse(first)
    if case.family not in FAMILIES:
        raise ValueError(text)
    return [dataclasses.replace(case, seed=seed) for seed in range(case.seed, int(last) + 1)] if dash else [case]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 test/fuzz", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    show = commands.add_parser("show", help="print the source of cases")
    run = commands.add_parser("run", help="build cases and run them")
    build = commands.add_parser("build", help="build cases into a folder that `check` runs on another machine")
    check = commands.add_parser("check", help="run a folder that `build` made")
    shrink = commands.add_parser("shrink", help="find the simplest form of each case that still fails")
    for command in (show, run, build, shrink):
        command.add_argument(
            "cases", nargs="+", type=parse_cases, help="seeds: 17, 1-2000, or 17:edge,rank from shrink"
        )
        command.add_argument("--loops", action="store_true", help="loops and pipelines: 17 then means L17")
    for command in (run, build, shrink):
        command.add_argument("--mapsc", type=Path, default=HERE / "../../build/bin/mapsc")
        command.add_argument("--folder", type=Path, default=HERE / "../../build/fuzz", help="where programs go")
        command.add_argument("--target", choices=["cpu", "cuda"], default="cpu")
        command.add_argument("--flag", action="append", default=[], help="an nvcc flag, as in --flag=-arch=sm_90")
        command.add_argument("--batch", type=int, default=25, help="cases in a program")
        command.add_argument("--contract-every", type=int, default=3, help="which programs also get --fmad=true")
    check.add_argument("folder", type=Path)
    for command in (run, build, check, shrink):
        command.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    for command in (run, check):
        command.add_argument("--coverage", action="store_true", help="count tiled or fused cases by idiom")
        command.add_argument(
            "--least-tiled", "--least-fused", dest="least", type=int, default=0, help="fail if fewer cases are"
        )
    shrink.add_argument("--untiled", "--unfused", action="store_true", help="keep the case so, instead of failing")
    return parser.parse_args()


def build_all(options: argparse.Namespace, cases: list[CaseId], contract: bool = True) -> list[Batch]:
    builder = Builder(options.mapsc.resolve(), options.target, options.folder, options.flag)
    builder.build_harness()

    def build_one(number: int) -> list[Batch]:
        chosen = cases[number * options.batch :][: options.batch]
        return builder.build(f"batch{number}", chosen, contracted=contract and number % options.contract_every == 0)

    with ThreadPoolExecutor(options.jobs) as pool:
        return [batch for batches in pool.map(build_one, range(-(-len(cases) // options.batch))) for batch in batches]


def judge_all(options: argparse.Namespace, batches: list[Batch], target: str) -> list[Result]:
    # A case that failed in a batch must fail on its own, whichever device counts the batch drew.
    every_count = options.command == "shrink" or sum(len(batch.cases) for batch in batches) == 1
    with ThreadPoolExecutor(options.jobs) as pool:
        judged = pool.map(lambda batch: judge(options.folder, batch, target, every_count), batches)
        return [result for results in judged for result in results]


def shrink(options: argparse.Namespace, case: CaseId) -> None:
    """Each round builds many variants into one program, since that costs little more than one does."""
    is_kept: Callable[[Result], bool] = (lambda r: not r.optimised) if options.untiled else (lambda r: bool(r.failures))

    def survivors(variants: list[CaseId], contract: bool) -> list[Result]:
        batches = build_all(options, variants, contract)
        return list(filter(is_kept, judge_all(options, batches, options.target)))

    best = survivors([case], contract=not options.untiled)
    contract = any(result.failures and all("contracted" in text for text in result.failures) for result in best)
    while best:
        case = CaseId.parse(best[0].case)
        singles = survivors([case.simplify(name) for name in generate(case).decisions], contract)
        if not singles:
            folder = options.folder / f"seed{case.seed}"
            write_sources(folder, [case])
            print_summary(best[:1])
            print(f"{case} is as simple as it gets: {folder / 'cases.cu'}")
            return
        names = [name for result in singles for name in CaseId.parse(result.case).simplified - case.simplified]
        best = survivors([case.simplify(*names[:count]) for count in range(len(names), 0, -1)], contract)
    print(f"{case} has nothing to shrink: it {'is ' + goal(case) if options.untiled else 'passes'}")


def main() -> int:
    options = parse_options()
    cases = [case for group in getattr(options, "cases", []) for case in group]
    if getattr(options, "loops", False):
        cases = [dataclasses.replace(case, family="L") for case in cases]
    if options.command == "show":
        for identity in cases:
            case = generate(identity, f"case{identity.seed}")
            print(*case.header, *case.source, sep="\n")
        return 0

    options.folder = options.folder.resolve()
    manifest = options.folder / "batches.json"
    if options.command == "shrink":
        for identity in cases:
            shrink(options, identity)
        return 0
    if options.command != "check":
        batches = build_all(options, cases)
        manifest.write_text(json.dumps({"target": options.target, "batches": list(map(dataclasses.asdict, batches))}))
    if options.command == "build":
        shutil.copytree(HERE, options.folder / "fuzz", dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
        print(f"Copy {options.folder} to the machine, and in it run: python3 fuzz check .")
        return 0

    built = json.loads(manifest.read_text())
    results = judge_all(options, [Batch(**batch) for batch in built["batches"]], built["target"])
    if options.coverage:
        print_coverage(results)
    print_summary(results)
    return any(result.failures for result in results) or sum(result.optimised for result in results) < options.least


if __name__ == "__main__":
    try:
        sys.exit(int(main()))
    except (BuildError, OSError) as error:
        sys.exit(f"fuzz: {error}")
