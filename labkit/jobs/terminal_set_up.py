"""The file that a student sources, so that a plain terminal on the site is like a %%site cell."""

import shlex

from labkit.model.site import SET_UP_FILE, Site, in_bash
from labkit.schedulers.choice import scheduler_named
from labkit.schedulers.job_variables import FORGET_OTHER_CLUSTERS


def lines_for_typed_commands(site: Site) -> list[str]:
    """What runs before each %%site cell. The connection has already found the programs."""
    scheduler = scheduler_named(site.scheduler)
    return [*scheduler.site_defaults(site), *site.prelude, *scheduler.pass_settings_on]


def set_up_text(site: Site) -> str:
    """The whole file."""
    lines = [
        f"# What the course needs on {site.name!r}. In bash, before your own commands, type:",
        f"#     source {SET_UP_FILE}",
        "# labkit writes this file from the site file, and replaces any change made here.",
        *([f". {in_bash(site.module_init)}"] if site.module_init else []),
        *([f'export PATH={shlex.quote(":".join(site.path))}:"$PATH"'] if site.path else []),
        *([FORGET_OTHER_CLUSTERS.strip()] if site.is_practice else []),
        *lines_for_typed_commands(site),
    ]
    return "\n".join([*lines, ""])


def saving_command(site: Site) -> str:
    """A command that writes the file if it has changed. A job may be reading the old one."""
    text, draft = shlex.quote(set_up_text(site)), f".{SET_UP_FILE}.$$"
    return (
        f"labkit_text={text}\n"
        f'{{ [ "$(cat {SET_UP_FILE})"$\'\\n\' = "$labkit_text" ] || '
        f'{{ printf %s "$labkit_text" > {draft} && mv {draft} {SET_UP_FILE} || rm -f {draft}; }} '
        "} 2>/dev/null\n"
    )
