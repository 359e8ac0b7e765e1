"""The pytest plugin behind `make quick`: the tests that need no cluster, browser or network.

A test is left out if it uses one of the fixtures below, however indirectly, or has one of the
markers. Any other test fails here if it starts a cluster or a browser, or downloads packages.
"""

import os
import shlex
import sys

import pytest

from tests import sampling
from tests.stand_in_programs import stand_in
from tests.tools import BROWSERS

SLOW_FIXTURES = {"practice_cluster", "browser"}
SLOW_MARKERS = {"cluster", "network", "slow"}
# A practice cluster begins with a download, or with munged where Slurm is installed.
FORBIDDEN_PROGRAMS = ("apt-get", "munged", *BROWSERS)

sampling.active = True
# Importing nbformat would build this optional package's grammars for web addresses, which takes
# seconds in each process. The format of notebooks does not use them.
sys.modules["rfc3987_syntax"] = None


def is_quick(item):
    markers = {marker.name for marker in item.iter_markers()}
    return SLOW_FIXTURES.isdisjoint(item.fixturenames) and SLOW_MARKERS.isdisjoint(markers)


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not is_quick(item)])
    items[:] = filter(is_quick, items)


@pytest.fixture(scope="session", autouse=True)
def forbidden_calls(tmp_path_factory):
    """A file that names each forbidden program that was called. The call itself fails."""
    folder = tmp_path_factory.mktemp("forbidden")
    calls = folder / "calls"
    for name in FORBIDDEN_PROGRAMS:
        stand_in(folder, name, f"echo {name} >>{shlex.quote(str(calls))}; exit 1")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        patch.setenv("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads cost each process time
        patch.setenv("PIP_NO_INDEX", "1")  # so that pip, too, fails rather than downloads
        yield calls


@pytest.fixture(autouse=True)
def stays_quick(forbidden_calls):
    yield
    if forbidden_calls.exists():
        program = forbidden_calls.read_text().split()[0]
        forbidden_calls.unlink()
        pytest.fail(
            f"This test ran {program}, so it is not a quick test. Give it the fixture "
            "`practice_cluster` or `browser`, or mark it `cluster` or `network`.",
            pytrace=False,
        )
