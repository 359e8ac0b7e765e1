"""Run a student's script in real bash, on a pretend cluster, and report what it did.

The script works in a throwaway folder, and can change nothing outside it. Commands that need a
cluster, such as `srun`, are stand-ins that record how they were called. Start at `script_runs.py`.
"""

from labkit.exercises.shell.allocation import Allocation
from labkit.exercises.shell.box import WORK
from labkit.exercises.shell.observations import ScriptRun, Start, Step
from labkit.exercises.shell.script_runs import run_command, run_script

__all__ = ["WORK", "Allocation", "ScriptRun", "Start", "Step", "run_command", "run_script"]
