"""The exercises of lesson 01."""

import getopt
import re
import stat
from random import Random
from typing import Any

from labkit.exercises import Exercise, Mistake, StudentFunction
from script_requirements import one_command, require, words_of
from value_requirements import match_up

KNOWN_SETTINGS = """
    Host HostName User Port IdentityFile ProxyJump IdentitiesOnly AddKeysToAgent ForwardAgent
    ForwardX11 ServerAliveInterval Compression
"""


def check_key_mode(answer: StudentFunction, inputs: Random) -> None:
    one_bit_too_many = [owner | 1 << bit for owner in (0o600, 0o400) for bit in range(6)]
    usual = (0o600, 0o644, 0o400, 0o700, 0o500, 0o660, 0o666, 0o444, 0o755, 0o777)
    for mode in (*usual, *one_bit_too_many, 0o600 | inputs.randrange(1, 0o100)):
        private = not mode & 0o077
        advice = (
            "The owner's three letters do not matter: only the last six do."
            if private
            else "Any r, w or x for the group or for others makes a key too open."
        )
        answer.expect(answer(stat.filemode(stat.S_IFREG | mode)), private, advice=advice)


def _settings_of(config: str, alias: str) -> dict[str, str]:
    """The settings of one Host block. As in ssh, case is free and the first value wins."""
    settings: dict[str, str] = {}
    inside = False
    for line in config.splitlines():
        words = words_of(re.sub(r"^(\s*\w+)\s*=", r"\1 ", line))
        if not words:
            continue
        require(words[0].isalnum(), f"Write `{words[0].strip(':')} value`, with no colon.")
        require(words[0].lower() != "username", "The setting for your user name is called `User`.")
        require(
            words[0].lower() in KNOWN_SETTINGS.lower().split(),
            f"`{words[0]}` is not a setting that this block needs. Check its spelling.",
        )
        require(len(words) > 1, f"`{words[0]}` needs a value after it.")
        if words[0].lower() == "host":
            inside = alias in words[1:]
        elif inside:
            require(
                len(words) == 2, f"`{words[0]}` takes one word. Give each setting its own line."
            )
            settings.setdefault(words[0].lower(), words[1])
    return settings


def check_host_block(text: str, _: Random) -> None:
    settings = _settings_of(text, "uni")
    require(settings, "Start with the line `Host uni`, and put the settings under it.")
    require(
        not settings.get("identityfile", "").endswith(".pub"),
        "`IdentityFile` names the private key, which has no `.pub` at its end.",
    )
    wanted = {
        "HostName": ("login.example.org", "the login node's address alone, with no user or port"),
        "User": ("s1234", "your user name on the cluster"),
        "Port": ("2222", "the port that the mail names"),
        "IdentityFile": ("~/.ssh/id_uni", "the path of the private key, starting with `~/`"),
    }
    for key, (value, meaning) in wanted.items():
        require(settings.get(key.lower()) == value, f"`{key}` should be {meaning}.")
    user, _at, host = settings.get("proxyjump", "").removesuffix(":22").rpartition("@")
    gateway = _settings_of(text, host)  # it may have a Host block of its own
    require(
        (user or gateway.get("user"), gateway.get("hostname", host))
        == ("s1234", "gate.example.org"),
        "`ProxyJump` should be the gateway, as `user@host`. The block's `User` does not reach it.",
    )


def check_scp(text: str, _: Random) -> None:
    program, *arguments = one_command(text)
    require(program == "scp", "Write one command that starts with `scp`.")
    try:
        options, paths = getopt.getopt(arguments, "rpqvC")
    except getopt.GetoptError as error:
        raise Mistake(
            f"Leave out `-{error.opt}`. The only option that you need is a small `-r`."
        ) from None
    require(len(paths) == 2, "scp takes its options, then where from, then where to (`.` is here).")
    source, target = (path.removeprefix("s1234@") for path in paths)
    require(not target.startswith("uni:"), "This copies to the cluster. The source comes first.")
    require(source.startswith("uni:"), "Without `uni:` and its colon, scp copies on your laptop.")
    require(
        re.fullmatch(r"uni:(~/|\./)?project/results/?", source),
        "The folder is `project/results`. With no `/` in front, a path starts in your home.",
    )
    require(target in (".", "./", "results", "./results"), "Copy it to the current folder: `.`")
    require(("-r", "") in options, "A folder is copied only with `-r`.")


def check_ways_in(answer: Any, _: Random) -> None:
    right = {
        "works on campus, times out at home": ("VPN", "Only campus addresses are let in."),
        "a plot window must open on my screen": ("-X", "The window has to be forwarded to you."),
        "logged in, but my Kerberos storage is closed": ("-K", "Your ticket stayed on the laptop."),
        "only gate.example.org can see the login node": ("-J", "You must go through that host."),
    }
    match_up(answer, right, ("VPN", "-J", "-K", "-X"))


EXERCISES = (
    Exercise(
        id="01.1",
        name="ssh_accepts",
        kind="function",
        points=2,
        check=check_key_mode,
        hint="`permissions[4:]` is the last six letters. What must all six be?",
    ),
    Exercise(
        id="01.2",
        name="host_block",
        kind="script",
        points=3,
        check=check_host_block,
        hint="Under `Host uni` you need five lines: `HostName`, `User`, `Port`, `IdentityFile` "
        "and `ProxyJump`.",
    ),
    Exercise(
        id="01.3",
        name="copy_command",
        kind="script",
        points=2,
        check=check_scp,
        hint="The pattern is `scp OPTIONS FROM TO`, and a path on the cluster is `host:path`.",
    ),
    Exercise(
        id="01.4",
        name="what_i_need",
        kind="literal",
        points=2,
        check=check_ways_in,
        hint='Each choice is used once. Write it as text, with quotes: `"-X"`.',
    ),
    Exercise(
        id="01.5",
        name="missing_file",
        kind="prose",
        points=2,
        hint="Which computer holds the file, and which computer runs the job?",
    ),
)
