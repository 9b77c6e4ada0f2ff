"""What the cases of every family have in common."""

from choices import CaseId, Choices
from text import Lines, commas


class Sample:
    """`source` defines `BUILD::<name>::run`, and may include `header` as "<name>.h"."""

    def __init__(self, identity: CaseId, name: str) -> None:
        self.identity, self.name = identity, name
        self._choose = Choices(identity)
        self.header: Lines = []
        self.source: Lines = []

    @property
    def idioms(self) -> list[str]:
        """How the case differs from the textbook's."""
        return [f"{name} {option}".strip() for name, option in self._choose.unusual.items()]

    @property
    def decisions(self) -> list[str]:
        """The names of the decisions that could be simpler."""
        return list(self._choose.unusual)

    def _title(self) -> str:
        return f"// Case {self.identity}: {commas(self.idioms)}"

    def _in_namespace(self, lines: Lines) -> Lines:
        return [f"namespace BUILD::{self.name} {{", *lines, "}"]
