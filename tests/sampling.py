"""Let `make quick` try only a few cases of a test whose cases are costly. `make test` tries all."""

active = False  # tests/quick.py sets this, before any test file is read


def sample(cases, keep):
    """Return all the cases, or in a quick run `keep` of them, evenly spaced from the first on."""
    cases = list(cases)
    return cases[:: -(-len(cases) // keep)] if active else cases
