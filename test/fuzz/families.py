"""Makes the case that an id stands for."""

from atomics.case import AtomicCase
from blocks.case import BlockCase
from case import Case
from choices import CaseId
from graphs.case import GraphCase
from loops.case import LoopCase
from sample import Sample

FAMILIES: dict[str, type[Sample]] = {"": Case, "L": LoopCase, "B": BlockCase, "R": AtomicCase, "G": GraphCase}


def generate(identity: CaseId, name: str = "") -> Sample:
    return FAMILIES[identity.family](identity, name)
