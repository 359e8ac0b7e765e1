"""Write down what the installed labkit offers and stores. record.py runs this in the release."""

import shutil
import sys
import tomllib
from pathlib import Path

from tests.releases import command_line, python_interface, stored_files, tours, write_json
from tests.releases.notebook_names import names_in

HERE = Path(__file__).parent
TOURS = tomllib.loads((HERE / "tours.toml").read_text(encoding="utf-8"))


def record_interface(checkout, release):
    exported = python_interface.public_names()
    names = dict.fromkeys([*exported, *names_in(checkout.glob("notebooks/*.ipynb"))])
    write_json(release / "python.json", {"exported": exported} | python_interface.describe(names))
    write_json(release / "commands.json", command_line.describe())


def run_tour(name, root, programs):
    """Run a tour, and stop at a step whose exit status is not the one that tours.toml expects."""
    (root / "home/practice").mkdir(parents=True, exist_ok=True)
    if programs.exists():
        (root / "home/practice/programs").symlink_to(programs)
    try:
        if name == "on_a_cluster":  # in the tests, a fixture does this
            tours.run_step({"run": "labkit cluster up"}, root)
        return [run_checked(step, root) for step in TOURS[name]]
    finally:
        tours.run_step({"run": "labkit cluster down"}, root)


def run_checked(step, root):
    print(f"$ {step['run']}", flush=True)
    result = tours.run_step(step, root)
    said = result.pop("said")
    if result["status"] != step.get("status", 0) or result.get("printed") == {}:
        sys.exit(f"That exited with {result['status']}, and printed:\n{said}")
    return result


def record_stored_files(place, release, programs):
    root = place / "scratch/making"
    shutil.copytree(HERE / "inputs", root / "work")
    shutil.copytree(place / "checkout/build/course", root / "work/executed")
    shutil.copytree(place / "checkout/slurm_templates", root / "work/copied_templates")
    run_tour("making", root, programs)
    stored_files.pack(root, release)


def record_tours(place, release, programs):
    """Run each tour on files unpacked in a new place, just as the tests will."""
    for name in [name for name in TOURS if name != "making"]:
        root = place / "scratch" / name
        stored_files.unpack(release, root, *(["work"] if name == "on_a_cluster" else []))
        write_json(release / f"{name}.json", run_tour(name, root, programs))


def main(place):
    release, programs = place / "recorded", place / "labkit/practice/programs"
    shutil.rmtree(place / "scratch", ignore_errors=True)
    record_interface(place / "checkout", release)
    record_stored_files(place, release, programs)
    record_tours(place, release, programs)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
