"""A lesson in a Jupyter that labkit did not start: it finds its site, and starts the cluster."""

import os
import subprocess
from pathlib import Path

import papermill
import pytest

from labkit.model.site_choice import chosen_site
from tests import course
from tests.commands import run_here, run_labkit
from tests.notebook_runs import notebook


def test_a_folder_of_lessons_finds_the_site_file_in_it_or_beside_it(folder, monkeypatch):
    monkeypatch.setenv("LABKIT_HOME", str(folder / "home"))
    for name in ("site.toml", "my-lessons/01_a.ipynb", "other/notes.ipynb"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("version = 1")
    for place, site in ((".", "practice"), ("other", "practice"), ("my-lessons", "site.toml")):
        monkeypatch.chdir(folder / place)
        assert chosen_site() in (site, str(folder / site)), place
    Path("site.toml").write_text("version = 1")
    assert chosen_site() == str(folder / "my-lessons/site.toml")
    run_here("site", "use", "practice")
    assert chosen_site() == "practice"


def test_a_kernel_starts_the_cluster_and_a_bare_terminal_can_use_it(
    practice_cluster, folder, monkeypatch
):
    (home := folder.parent / "home/practice").mkdir(parents=True)
    if (programs := Path(practice_cluster.folder, "programs")).exists():
        (home / "programs").symlink_to(programs)
    monkeypatch.setenv("LABKIT_HOME", str(home.parent))
    name = notebook("import labkit\nlabkit.made_with(labkit.connect(), 'Ada')")
    typed = "source labkit-env.sh; srun --mem=300M python -c 'import labkit; print(6 * 7)'"
    try:
        ran = papermill.execute_notebook(name, None, progress_bar=False)
        assert "The practice cluster is running" in course.printed(ran)
        bare = {"PATH": os.defpath, "SBATCH_ACCOUNT": "elsewhere"}
        assert subprocess.check_output(["bash", "-c", typed], env=bare) == b"42\n"
    finally:
        served = run_labkit("serve", "--lessons", "mine", "sh", "-c", "exit 3")
    assert (served.returncode, "cluster is stopped" in served.stderr) == (3, True)
    assert Path("mine/00_start.ipynb").exists()


@pytest.mark.needs("fish")
def test_cluster_env_in_fish(local, monkeypatch):
    monkeypatch.setenv("SBATCH_PARTITION", "elsewhere")
    for settings in ("labkit cluster env --force | source", 'eval "$(labkit cluster env --force)"'):
        typed = (
            f"{settings}; sbatch --test-only --wrap=true; and module load python; and module list"
        )
        said = subprocess.run(["fish", "--no-config", "-c", typed], capture_output=True, text=True)
        assert "to start at" in said.stderr and "1) python/" in said.stderr, said.stderr
