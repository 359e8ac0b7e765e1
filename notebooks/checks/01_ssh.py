"""The exercises of lesson 01."""

import posixpath
import re
import stat
from random import Random
from typing import Any

from labkit.exercises import Exercise, StudentFunction
from labkit.exercises.shell import WORK, run_command
from real_ssh import require_known_user, settings_for
from script_requirements import (
    require,
)
from value_requirements import match_up

THE_MAIL = {
    "HostName": ("login.example.org", "the login node's address alone, with no user or port"),
    "User": ("s1234", "your user name on the cluster"),
    "Port": ("2222", "the port that the mail names"),
}
RIGHT_CONFIG = """\
Host uni
    HostName login.example.org
    User s1234
    Port 2222
    ProxyJump s1234@gate.example.org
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


def check_host_block(text: str, _: Random) -> None:
    settings = settings_for(text, "uni")
    require(
        settings["hostname"] != ["uni"],
        "`ssh uni` finds no address. It needs the line `Host uni`, with `HostName` under it.",
    )
    _require_the_mails_way_in(settings, text)
    # ssh -G leaves these tokens as they are. %n and %k are the name that was typed.
    keys = [re.sub(r"^(%d|\$\{HOME\})/", "~/", key) for key in settings.get("identityfile", [])]
    keys = [posixpath.normpath(re.sub("%[nk]", "uni", key)) for key in keys]
    require(
        "~/.ssh/id_uni" in keys or "~/.ssh/id_uni.pub" not in keys,
        "`IdentityFile` names the private key, which has no `.pub` at its end.",
    )
    require(
        "~/.ssh/id_uni" in keys,
        "ssh would not try your key. `IdentityFile` should be its path, starting with `~/`.",
    )


def _require_the_mails_way_in(settings: dict[str, list[str]], config: str) -> None:
    for name, (value, meaning) in THE_MAIL.items():
        [used] = settings[name.lower()]
        is_default = name == "User" and used not in config
        shown = "another name" if is_default else f"`{used}`"
        require(used == value, f"For `{name}`, ssh would use {shown}. It should be {meaning}.")
    if "proxyjump" in settings:
        way = [f"ssh://{settings['proxyjump'][0]}"]
    else:  # the older way to say the same
        way = settings.get("proxycommand", [""])[0].replace("%h:%p", "login:22").split()[1:]
        require("-W" in way, "ssh would go straight to the login node. Add a `ProxyJump` line.")
    require("," not in way[0], "`ProxyJump` names several gateways, and the mail has one.")
    gateway = settings_for(config, *way)
    [host], [user], [port] = (gateway[name] for name in ("hostname", "user", "port"))
    require(
        (host, port) == ("gate.example.org", "22"),
        f"ssh would go through `{host}` on port {port}. `ProxyJump` should be the mail's gateway, "
        "which uses the usual port.",
    )
    require(
        user == "s1234",
        "ssh would not log in to the gateway as `s1234`. Write `ProxyJump` as `user@host`: the "
        "block's `User` does not reach it.",
    )
    require(
        not gateway.keys() & {"proxyjump", "proxycommand"},
        "The gateway would itself be reached through a gateway. Keep `ProxyJump` under `Host uni`.",
    )


def check_scp(text: str, _: Random) -> None:
    wanted = ["results/plots/pi.png", "results/table.csv"]
    files = {f"/home/s1234/project/{name}": name for name in (*wanted, "notes.txt")}
    hosts = ("uni", "login.example.org")
    run = run_command(text, files=files, away_hosts=hosts, away_folder="/home/s1234")
    require_known_user(run.errors)
    require(
        any(words[0] == "scp" for words in run.commands),
        f"Your command did not run `scp`.{run.last_errors()}",
    )
    logins = [words[1:] for words in run.commands if words[0] == "ssh"]
    require(
        logins,
        "scp logged in to no other computer. It takes where from, and then where to (`.` is here). "
        f"A path on the cluster begins with `uni:`.{run.last_errors()}",
    )
    *options, host, remote_command = logins[0]
    require(host in hosts, f"scp tried to log in to `{host}`. The cluster's name is `uni`.")
    require(" -t " not in remote_command, "This copies to the cluster. The source comes first.")
    _require_the_mails_way_in(settings_for(RIGHT_CONFIG, *options, host), RIGHT_CONFIG)
    require("not a regular file" not in run.errors, "A folder is copied only with a small `-r`.")
    arrived = sorted(path.removeprefix(f"{WORK}/") for path in run.files if "/.bashrc" not in path)
    require(
        arrived and not run.exit_code,
        f"The copy failed.{run.last_errors()} The folder is `project/results`. With no `/` in "
        "front, a path starts in your home on the cluster. `$HOME` is your home on this computer.",
    )
    require(
        arrived == wanted,
        f"Your command made `{'`, `'.join(arrived[:3])}`. It should make a folder `results` in the "
        "current folder, which is written `.`",
    )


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
