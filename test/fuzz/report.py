"""What a run shows: the failures, and how many kernels of each idiom were tiled."""

from collections import defaultdict

from case import Case
from choices import CaseId
from trial import Result


def idioms_of(result: Result) -> list[str]:
    return Case(CaseId.parse(result.case), "").idioms


def print_coverage(results: list[Result]) -> None:
    by_idiom: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        for idiom in idioms_of(result):
            by_idiom[idiom].append(result)
    print(f"{'idiom':<36} {'cases':>6} {'tiled':>6} {'split':>6} {'failed':>6}")
    for idiom, group in sorted(by_idiom.items()):
        counts = [
            len(group),
            sum(r.tiled for r in group),
            sum(r.split for r in group),
            sum(bool(r.failures) for r in group),
        ]
        print(f"{idiom:<36}", *(f"{count:>6}" for count in counts))

    print("\nNot tiled:")
    for result in results:
        if result.log and not result.tiled:
            print(f"  {result.case}: {', '.join(idioms_of(result))}")
            print(*(f"      {text}" for text in [result.log, *result.remarks]), sep="\n")


def print_summary(results: list[Result]) -> None:
    failed = [result for result in results if result.failures]
    for result in failed:
        print(f"FAILED {result.case}: {', '.join(idioms_of(result))}")
        print(*(f"    {failure}" for failure in result.failures), sep="\n")
    tiled, split = sum(result.tiled for result in results), sum(result.split for result in results)
    print(f"{len(results)} cases: {tiled} tiled, {split} split over devices, {len(failed)} failed")
