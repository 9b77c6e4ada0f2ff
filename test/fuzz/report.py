"""What a run shows: the failures, and how many cases of each idiom were tiled or fused."""

import re
from collections import Counter, defaultdict

from choices import CaseId
from families import generate
from trial import Result, goal

NOT_FUSED = re.compile(r"not fused: (.*?)\) x\d")


def idioms_of(result: Result) -> list[str]:
    return generate(CaseId.parse(result.case)).idioms


def goals_of(results: list[Result]) -> str:
    return " or ".join(sorted({goal(CaseId.parse(result.case)) for result in results}))


def print_coverage(results: list[Result]) -> None:
    by_idiom: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        # The stages of a pipeline count as one.
        for idiom in {re.sub(r"^([a-z]+)\d_", r"\1_", idiom) for idiom in idioms_of(result)}:
            by_idiom[idiom].append(result)
    print(f"{'idiom':<40} {'cases':>6} {goals_of(results):>6} {'split':>6} {'failed':>6}")
    for idiom, group in sorted(by_idiom.items()):
        counts = [
            len(group),
            sum(r.optimised for r in group),
            sum(r.split for r in group),
            sum(bool(r.failures) for r in group),
        ]
        print(f"{idiom:<40}", *(f"{count:>6}" for count in counts))

    print(f"\nNot {goals_of(results)}:")
    for result in results:
        if result.log and not result.optimised:
            print(f"  {result.case}: {', '.join(idioms_of(result))}")
            print(*(f"      {text}" for text in [*result.log.splitlines(), *result.remarks]), sep="\n")

    reasons = Counter(reason for result in results for reason in set(NOT_FUSED.findall(result.log)))
    if reasons:
        print("\nCases with a launch that was not fused, by reason:")
        print(*(f"{count:>6} {reason}" for reason, count in reasons.most_common()), sep="\n")


def print_summary(results: list[Result]) -> None:
    failed = [result for result in results if result.failures]
    for result in failed:
        print(f"FAILED {result.case}: {', '.join(idioms_of(result))}")
        print(*(f"    {failure}" for failure in result.failures), sep="\n")
    optimised, split = sum(result.optimised for result in results), sum(result.split for result in results)
    print(f"{len(results)} cases: {optimised} {goals_of(results)}, {split} split over devices, {len(failed)} failed")
