"""Describe labkit's commands, arguments and flags, and find what a later version has broken."""

import typer

from labkit.cli import app


def describe():
    """Map each command, such as "labkit cluster up", to what may be typed after it."""
    return dict(_commands("labkit", typer.main.get_command(app)))


def _commands(name, command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    options = [each for each in command.params if each.param_type_name == "option"]
    flags = {flag: each for each in options for flag in (*each.opts, *each.secondary_opts)}
    yield (
        name,
        {
            "arguments": [_parameter(each) for each in arguments],
            "flags": {flag: _parameter(each) for flag, each in flags.items()},
            "passes_on": sorted(key for key, on in command.context_settings.items() if on is True),
        },
    )
    if hasattr(command, "list_commands"):
        context = typer.Context(command)
        for word in sorted(command.list_commands(context)):
            yield from _commands(f"{name} {word}", command.get_command(context, word))


def _parameter(parameter):
    default = parameter.default
    default = list(default) if isinstance(default, tuple) else default
    return {
        "values": 0 if getattr(parameter, "is_flag", False) else parameter.nargs,
        "repeats": parameter.multiple,
        "required": parameter.required,
        "default": None if default in (None, []) else str(default),
    }


def breaks(old, new):
    """List, in words, each command line that `old` took and that `new` refuses or reads anew."""
    found = []
    for name, was in old.items():
        reasons = _command_breaks(was, new[name]) if name in new else ["it is gone"]
        found += [f"{name}: {why}" for why in reasons]
    return found


def _command_breaks(was, now):
    before, after = _by_name(was), _by_name(now)
    for name, parameter in before.items():
        reasons = _parameter_breaks(parameter, after[name]) if name in after else ["is gone"]
        yield from (f"{name} {why}" for why in reasons)
    for name, parameter in after.items():
        if parameter["required"] and not before.get(name, {}).get("required"):
            yield f"{name} is now required"
    yield from (f"{key} is off" for key in was["passes_on"] if key not in now["passes_on"])


def _by_name(command):
    """Name arguments by their place, because nobody types an argument's name."""
    numbered = enumerate(command["arguments"], start=1)
    return {f"argument {number}": each for number, each in numbered} | command["flags"]


def _parameter_breaks(was, now):
    if was["values"] != now["values"] and (was["values"], now["values"]) != (1, -1):  # -1: many
        yield f"took {was['values']} values, and now takes {now['values']}"
    if was["repeats"] and not now["repeats"]:
        yield "can no longer be repeated"
    if not was["required"] and was["default"] != now["default"]:
        yield f"defaulted to {was['default']}, and now to {now['default']}"
