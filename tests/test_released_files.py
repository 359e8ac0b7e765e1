"""What each release stored still opens, and its commands still print what they did.

Each test replays a tour from tests/releases/, on files that the release itself made.
"""

import re
from pathlib import Path

import pytest

import labkit
from tests.commands import run_labkit
from tests.releases import RELEASES, read_json
from tests.releases.stored_files import files_with, unpack
from tests.releases.tours import replay

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@pytest.fixture
def stored(release, tmp_path):
    """A folder with the release's LABKIT_HOME in home/, and its user's own files in work/."""
    root = tmp_path / "stored é"
    unpack(release, root)
    return root


@pytest.mark.slow
def test_commands_that_need_no_cluster_keep_their_keys_and_exit_statuses(release, stored):
    assert replay(read_json(release / "commands_without_a_cluster.json"), stored) == []


def test_commands_on_a_cluster_keep_their_keys_and_exit_statuses(
    release, stored, local, labkit_home
):
    assert replay(read_json(release / "on_a_cluster.json"), stored, home=labkit_home) == []


@pytest.mark.slow
def test_sites_templates_rules_preferences_ladders_and_seeds_mean_the_same(release, stored):
    assert replay(read_json(release / "settings.json"), stored) == []


@pytest.mark.needs("bubblewrap")
@pytest.mark.slow
def test_notebooks_marks_and_course_files_give_the_same_grades(release, stored):
    assert replay(read_json(release / "grading.json"), stored) == []


def test_an_old_practice_cluster_starts_and_knows_its_jobs(release, stored, practice_cluster):
    notebook = next(stored.glob("work/class/answered/02_*.ipynb")).read_text(encoding="utf-8")
    [then] = set(re.findall(r'"scheduler": "\D*(\d+\.\d+)', notebook))
    if then not in labkit.connect("practice").ask("sbatch --version"):
        pytest.skip(f"The stored cluster is from Slurm {then}, which this Slurm may not open")
    programs = Path(practice_cluster.folder, "programs")  # the archive leaves out the download
    if programs.exists():
        (stored / "home/practice/programs").symlink_to(programs)
    try:
        assert replay(read_json(release / "old_cluster.json"), stored) == []
    finally:
        run_labkit("cluster", "down", LABKIT_HOME=str(stored / "home"))


def test_the_keys_of_every_command_with_json_are_recorded(release):
    tours = [tour for tour in map(read_json, release.glob("*.json")) if isinstance(tour, list)]
    compared = " ".join(step["run"] for tour in tours for step in tour if "compare" in step)
    commands = read_json(release / "commands.json")
    with_json = [name for name, command in commands.items() if "--json" in command["flags"]]
    assert with_json
    assert [name for name in with_json if f"{name} " not in compared] == []


@pytest.mark.slow
def test_the_recording_holds_no_key_and_no_home_folder(release, stored):
    assert [file.name for file in stored.rglob("*key")] == []
    assert files_with(r"PRIVATE KEY-----|(?<![\w/.@])/(root|Users)/", release) == []
