"""Give the site's account and QOS to the jobs whose scripts labkit did not write."""

from labkit.model.script import Script
from labkit.model.site import Site


def _named_by(site: Site) -> dict[str, str]:
    return {name: value for name, value in (("account", site.account), ("qos", site.qos)) if value}


def options_for(script: Script, site: Site) -> list[str]:
    """An option on the command line wins, so only those that the script does not set."""
    missing = {name: value for name, value in _named_by(site).items() if name not in script.options}
    if site.scheduler == "pbs":
        return [word for account in missing.values() for word in ("-A", account)]
    return [f"--{name}={value}" for name, value in missing.items()]


def exports_for(site: Site) -> list[str]:
    """So that a lesson's plain sbatch, srun and salloc need no flags for this site."""
    return [
        f"export {program}_{name.upper()}={value}"
        for name, value in _named_by(site).items()
        for program in ("SBATCH", "SLURM", "SALLOC")
    ]
