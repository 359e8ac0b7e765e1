"""The tools that some tests need and a newcomer's computer may lack. Such a test is skipped."""

import functools
import importlib.util
import shutil
import subprocess
from pathlib import Path

import pytest

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
LMOD_PROFILE = Path("/etc/profile.d/lmod.sh")


def find_browser():
    return next(filter(None, map(shutil.which, BROWSERS)), None)


def _can_make_a_sandbox():
    """bubblewrap may be installed and yet be too old, or forbidden, as it is on Ubuntu 24.04."""
    trial = ["bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/", "true"]
    return shutil.which("bwrap") and subprocess.run(trial, capture_output=True).returncode == 0


# Any other tool is a program on PATH.
_WAYS_TO_FIND = {
    "bubblewrap": _can_make_a_sandbox,
    "Chromium": find_browser,
    "Lmod": LMOD_PROFILE.exists,
    "PyTorch": lambda: importlib.util.find_spec("torch"),
}


@functools.cache
def has(tool):
    return bool(_WAYS_TO_FIND[tool]() if tool in _WAYS_TO_FIND else shutil.which(tool))


def need(*tools):
    """Skip the running test unless all of these work here. The marker `needs` calls this."""
    __tracebackhide__ = True
    if lacking := [tool for tool in tools if not has(tool)]:
        pytest.skip(f"needs {', '.join(lacking)}")


def need_tools_for(*exercise_ids):
    """Skip the running test unless the real programs that judge these exercises are here."""
    __tracebackhide__ = True
    tools = {"01.2": "ssh", "01.3": "scp", "10.3": "scp", "09.4": "tclsh"}
    need(*(tools[each] for each in exercise_ids if each in tools))
