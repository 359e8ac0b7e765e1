"""Hold the verdicts on script exercises against what the same answers really do.

Generators write answers in many styles, some with a slip. The oracle runs each on real Slurm, or
under the real tool, and decides from what happened. docs/testing.md describes the method.
"""
