"""Tell a mistyped name from one that a site may have added."""

from collections.abc import Iterable


def one_slip_from(word: str, names: Iterable[str]) -> str | None:
    """The name that `word` is, but for one wrong, missing or extra letter, or two swapped ones.

    difflib is too generous for this: to it, a site's --container-image is --container-id.
    """
    return next((name for name in sorted(names) if _is_a_slip(word, name)), None)


def _is_a_slip(typed: str, meant: str) -> bool:
    while typed and meant and typed[0] == meant[0]:
        typed, meant = typed[1:], meant[1:]
    while typed and meant and typed[-1] == meant[-1]:
        typed, meant = typed[:-1], meant[:-1]
    return max(len(typed), len(meant)) == 1 or (len(typed) == 2 and typed == meant[::-1])
