"""All that is particular to Slurm or to PBS, behind the one interface in interface.py.

A scheduler builds commands and reads their replies. It never runs anything itself.
"""
