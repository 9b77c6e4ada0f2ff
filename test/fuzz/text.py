"""Small pieces of C++ text."""

from collections.abc import Iterable

Lines = list[str]


def block(head: str, body: Iterable[str]) -> Lines:
    return [f"{head} {{".lstrip(), *(f"  {line}" for line in body), "}"]


def commas(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def plus(left: str, right: str) -> str:
    if right == "0":
        return left
    return f"{left} - {right[1:]}" if right.startswith("-") else f"{left} + {right}"


def minus(left: str, right: str) -> str:
    return left if right == "0" else f"{left} - {right}"


def group(expression: str) -> str:
    return f"({expression})" if " " in expression else expression
