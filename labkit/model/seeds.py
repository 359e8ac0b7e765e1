"""Give each student a random seed of their own."""

import hashlib
import unicodedata

UNNAMED = "your name"  # what a lesson's `student` says until the student changes it


def seed_for(student: str) -> int:
    """A 32-bit seed from a name or a student number. Case and spacing make no difference."""
    text = " ".join(unicodedata.normalize("NFKC", str(student)).casefold().split())
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4], "big")


def is_named(student: str) -> bool:
    """Whether a student has entered a name, and so has a seed that is not everybody's."""
    return seed_for(student) not in (seed_for(""), seed_for(UNNAMED))
