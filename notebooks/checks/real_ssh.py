"""Ask the real ssh which settings it would use. `ssh -G` prints them, and connects nowhere."""

import shlex

from labkit.exercises import CannotJudge, Mistake
from labkit.exercises.shell import run_command

_USUAL_SLIPS = {
    "username": "The setting for your user name is called `User`.",
    ":": "Write a setting's name, a space and its value, with no colon.",
    "Bad configuration": "Check the spelling of that setting.",
    "extra arguments": "A setting takes one word. Give each its own line.",
}


def settings_for(config: str, *arguments: str) -> dict[str, list[str]]:
    """The settings of `ssh ARGUMENTS` with this config file. A name can have several values."""
    run = run_command(
        shlex.join(["ssh", "-G", "-F", "config", *arguments]), files={"config": config}
    )
    require_known_user(run.errors)
    if run.exit_code:
        complaint = run.errors.removeprefix("config").lstrip(": ").partition("\n")[0].strip()
        reason = complaint.partition(": ")[2].replace("option: ", "")
        advice = next((text for slip, text in _USUAL_SLIPS.items() if slip in reason), "")
        raise Mistake(
            f"ssh refuses this, and says `{complaint.replace('`', '')[:200]}`. {advice}".strip()
        )
    settings: dict[str, list[str]] = {}
    for name, _, value in (line.partition(" ") for line in run.output.splitlines()):
        settings.setdefault(name, []).append(value)
    return settings


def require_known_user(errors: str) -> None:
    """ssh and scp look their user up. In a check they cannot ask a server, such as LDAP."""
    if "No user exists for uid" in errors or "scp: unknown user" in errors:
        raise CannotJudge("The check cannot run ssh, because your account is not in /etc/passwd.")
