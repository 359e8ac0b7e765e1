"""SBATCH_* variables, which a site or a start-up file may set. Each overrides a directive."""

import re

from labkit.model.script import Option, Script

LIST = (
    "for name in ${!SBATCH_@} ${SLURM_CLUSTERS+SLURM_CLUSTERS}; do "
    'echo "labkit-inherited: $name=${!name}"; done\n'
)
_NAMED_OTHERWISE = {"timelimit": "time", "mem-per-node": "mem", "array-inx": "array"}


def variables_in(reply: str) -> dict[str, str]:
    """The variables that `LIST` printed."""
    return dict(re.findall(r"(?m)^labkit-inherited: (\w+)=(.+)", reply))


def option_set_by(variable: str) -> str:
    """The option's long name: "job-name" for SBATCH_JOB_NAME."""
    name = variable.partition("_")[2].lower().replace("_", "-")
    return _NAMED_OTHERWISE.get(name, name)


def options_in(reply: str) -> list[Option]:
    """The same, as the options that they set."""
    return [Option(1, option_set_by(name), value) for name, value in variables_in(reply).items()]


def remark(reply: str, script: Script | None) -> str:
    """Name the variables that change a script's directives or its log. With no script, name all."""

    def matters(variable: str, value: str) -> bool:
        option = option_set_by(variable)
        usual = "" if option in ("output", "error", "clusters") else value
        return script is None or script.options.get(option, usual) != value

    found = {name: value for name, value in variables_in(reply).items() if matters(name, value)}
    if not found:
        return ""
    return (
        f"Your shell on the site sets {', '.join(map('='.join, found.items()))}. Such a variable "
        f"wins over the script's #SBATCH lines. If you do not want that, add "
        f"`unset {' '.join(found)}` to `setup` in the site file."
    )
