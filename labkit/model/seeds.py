"""Give each student a random seed of their own."""

import hashlib
import unicodedata


def seed_for(student: str) -> int:
    """A 32-bit seed from a name or a student number. Case and spacing make no difference."""
    text = " ".join(unicodedata.normalize("NFKC", str(student)).casefold().split())
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4], "big")
