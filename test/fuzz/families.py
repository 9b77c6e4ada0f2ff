"""Makes the case that an id stands for."""

from case import Case
from choices import CaseId
from loops.case import LoopCase
from sample import Sample


def generate(identity: CaseId, name: str = "") -> Sample:
    return (LoopCase if identity.is_loop else Case)(identity, name)
