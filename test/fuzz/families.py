"""Makes the case that an id stands for."""

from blocks.case import BlockCase
from case import Case
from choices import CaseId
from loops.case import LoopCase
from sample import Sample

FAMILIES: dict[str, type[Sample]] = {"": Case, "L": LoopCase, "B": BlockCase}


def generate(identity: CaseId, name: str = "") -> Sample:
    return FAMILIES[identity.family](identity, name)
