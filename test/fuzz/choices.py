"""Seeded decisions that can be taken back one at a time, which is how a failing case shrinks."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class CaseId:
    """A seed, and the decisions that take their simplest option instead.

    Written as `17` or `17:edge,layout` for a window kernel. Another family has its letter in front: `L17` is a loop
    or a pipeline, `B17` a kernel with blocks or a permutation, `R17` one with atomics, and
    `G17` one that follows the edges of a graph.
    """

    seed: int
    simplified: frozenset[str] = frozenset()
    family: str = ""

    @property
    def is_loop(self) -> bool:
        return self.family == "L"

    @staticmethod
    def parse(text: str) -> "CaseId":
        seed, _, names = text.partition(":")
        family = seed.rstrip("0123456789")
        return CaseId(int(seed.removeprefix(family)), frozenset(filter(None, names.split(","))), family)

    def __str__(self) -> str:
        return f"{self.family}{self.seed}:{','.join(sorted(self.simplified))}".rstrip(":")

    def simplify(self, *names: str) -> "CaseId":
        return CaseId(self.seed, self.simplified.union(names), self.family)


class Choices:
    """Each decision has a random stream of its own, so changing one leaves the others as they were."""

    def __init__(self, case: CaseId) -> None:
        self.case = case
        self.unusual: dict[str, str] = {}
        """The decisions that did not take their first option."""
        self._restraint, self._exempt = 0.0, frozenset[str]()

    def restrain(self, probability: float, exempt: frozenset[str]) -> None:
        """From now on, a decision that is not exempt takes its first option with this probability, before any draw."""
        self._restraint, self._exempt = probability, exempt

    def numbers(self, name: str) -> random.Random:
        return random.Random(f"{self.case.seed} {name}")

    def pick(self, name: str, weights: Mapping[T, float]) -> T:
        """The first option is the simplest. A weight of zero, or False, rules an option out."""
        options = [option for option, weight in weights.items() if weight]
        restrained = name not in self._exempt and self.numbers(f"restrain {name}").random() < self._restraint
        if restrained or name in self.case.simplified:
            return options[0]
        [picked] = self.numbers(name).choices(options, [weights[option] for option in options])
        if picked != options[0]:
            self.unusual[name] = "" if picked is True else str(picked)
        return picked

    def chance(self, name: str, probability: float) -> bool:
        return self.pick(name, {False: 1 - probability, True: probability})
