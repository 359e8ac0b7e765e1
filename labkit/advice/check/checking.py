"""Check a script with the site's help: its hardware, its folders and its own sbatch."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from labkit.advice.check.findings import FIX_HINT, Check
from labkit.advice.check.for_pbs import pbs_findings
from labkit.advice.check.for_slurm.directive_mistakes import log_folders
from labkit.advice.check.for_slurm.on_site import SiteAnswer, findings_on_site
from labkit.advice.check.for_slurm.repair import repaired
from labkit.advice.check.for_slurm.without_site import check_script, ends_lines_in_cr
from labkit.advice.explain.causes import causes_in_reply
from labkit.errors import BadInput, JobRefused
from labkit.files.script_files import text_bytes
from labkit.model.script import Script
from labkit.schedulers.slurm import slurm_commands, slurm_replies
from labkit.text import printable

if TYPE_CHECKING:
    from labkit.cluster import Cluster

MAKES_LOG_FOLDERS = (23, 2)  # the first release of Slurm that does
_FOR_BASH = re.compile(r"#!.*\bbash\b[^\r\n]*\n")  # with CR, the line ends are the mistake


def check_file(
    file: str | Path, cluster: "Cluster | None" = None, scheduler: str = "slurm"
) -> Check:
    """The mistakes in a script's file. With a cluster, also what only its site knows."""
    text = text_bytes(Path(file)).decode(errors="replace")
    return check_on_site(cluster, text) if cluster else check_script(text, scheduler)


def check_on_site(cluster: "Cluster", text: str) -> Check:
    script = cluster.scheduler.parse_script(text)
    hardware = cluster.hardware()
    if cluster.site.scheduler == "pbs":
        findings = pbs_findings(script, text, hardware)
        return Check(findings, script.request, cluster.site.name, program=cluster.scheduler.program)
    reply = cluster.try_submitting(script, slurm_commands.test_only(text))
    cluster.raise_if_down(reply)
    words = reply.stderr.strip()
    answer = SiteAnswer(
        hardware=hardware,
        accepted=reply.exit_code == 0,
        words=words,
        causes=causes_in_reply(words),
        missing_folders=_missing_folders(cluster, script),
        whole_node_by_default=cluster.site.whole_node_by_default,
        bash_said=cluster.shell(slurm_commands.syntax_only(text)).stderr
        if _FOR_BASH.match(text)
        else "",
    )
    findings = findings_on_site(script, text, answer)
    return Check(findings, script.request, cluster.site.name, words, repaired(text) != text)


def _missing_folders(cluster: "Cluster", script: Script) -> list[str]:
    folders = log_folders(script)
    if (
        not folders
        or slurm_replies.version(cluster.ask(slurm_commands.VERSION)) >= MAKES_LOG_FOLDERS
    ):
        return []
    return cluster.ask(slurm_commands.missing_folders(folders)).splitlines()


def stop_on_errors(cluster: "Cluster", file: Path, text: str, script: Script) -> None:
    """The site is asked only about a script that looks wrong, since it may know more options."""
    if ends_lines_in_cr(text):
        raise BadInput(f"The lines of {file} end in CR alone. Repair it: labkit check --fix {file}")
    if script.problems and not (check := check_on_site(cluster, text)).ok:
        raise refusal(file, check.sbatch_said, check, sent=False)


def refusal(file: Path, words: str, check: Check, sent: bool) -> JobRefused:
    """sbatch's own words, and then what they mean."""
    errors = [str(finding) for finding in check.of("error")[:5]]
    causes = [f"{cause.message}\n  Fix: {cause.fix}" for cause in causes_in_reply(words)[:1]]
    start = "Not submitted. sbatch --test-only refused it. It said:"
    if sent:
        start = f"{check.program} did not take the job. It said:"
    ending = f"Your script is kept as {file}. Change it and submit it again."
    if check.repairable:
        ending += f" {FIX_HINT}"
    if not sent:
        ending += " To send it as it is, use `labkit submit --force` (in Python, force=True)."
    said = words.strip() or "(nothing, not even a job id)"
    if check.program == "qsub" and not sent:
        start, said = "Not submitted.", "qsub would refuse it, or it could not start:"
    return JobRefused(printable("\n".join([start, said, *(errors or causes), ending])))
