"""The comparers that guard the releases report each kind of break, and allow additions."""

import copy
import socket

import pytest

from tests.releases import RELEASES, command_line, python_interface, read_json, stored_files, tours
from tests.releases.python_interface import call_breaks, parameters_of


def released(a, b=1, *, c=2): ...


@pytest.mark.parametrize(
    "later",
    [
        lambda a, b=1, *, c=2: None,
        lambda a, b=1, new=0, *more, c=2, newer=0, **rest: None,
        lambda a=0, b=1, c=2: None,
    ],
)
def test_a_signature_may_grow(later):
    assert list(call_breaks(parameters_of(released), parameters_of(later))) == []


@pytest.mark.parametrize(
    ("later", "reason"),
    [
        (lambda x, b=1, *, c=2: None, "a can no longer"),
        (lambda a, /, b=1, *, c=2: None, "a can no longer"),
        (lambda a, new=0, b=1, *, c=2: None, "b can no longer"),
        (lambda a, *, b=1, c=2: None, "b can no longer"),
        (lambda a, b=1: None, "c can no longer"),
        (lambda a, b=5, *, c=2: None, "b defaulted to 1, and now to 5"),
        (lambda a, b, *, c=2: None, "b defaulted to 1"),
        (lambda a, b=1, *, c=2, new: None, "new is new"),
    ],
)
def test_a_signature_that_breaks_an_old_call_is_reported(later, reason):
    assert next(call_breaks(parameters_of(released), parameters_of(later))).startswith(reason)


def python_breaks(change):
    old = read_json(RELEASES[0] / "python.json")
    new = copy.deepcopy(old)
    change(new["names"], lambda name: new["classes"][new["names"][name]["gives"][0]])
    return python_interface.breaks(old, new)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda names, _: names.pop("labkit.seed_for"), "labkit.seed_for is gone"),
        (lambda _, of: of("labkit.Cluster")["attributes"].pop("watcher"), ".watcher is gone"),
        (lambda _, of: of("labkit.check_script")["attributes"].pop("ok"), ".ok is gone"),
        (lambda _, of: of("labkit.Job")["attributes"]["time"].update(default="1"), "now to 1"),
        (lambda _, of: of("labkit.errors.BadInput")["is_a"].remove("ValueError"), "a ValueError"),
        (lambda names, _: names["labkit.check_script"]["gives"].clear(), "no type hint"),
        (lambda names, _: names["labkit.montecarlo.BACKENDS"]["contains"].remove("mpi"), "'mpi'"),
    ],
)
def test_a_change_to_a_python_name_is_reported(change, reason):
    [found] = python_breaks(change)
    assert reason in found


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda submit: submit["flags"].pop("--wait"), "--wait is gone"),
        (lambda submit: submit["flags"]["--wait"].update(values=1), "--wait took 0 values"),
        (lambda submit: submit["flags"]["--input"].update(repeats=False), "--input can no longer"),
        (lambda submit: submit["flags"]["--site"].update(default="uni"), "--site defaulted"),
        (lambda submit: submit["flags"]["--site"].update(required=True), "--site is now required"),
        (lambda submit: submit["arguments"].clear(), "argument 1 is gone"),
        (lambda submit: submit["arguments"].extend(submit["arguments"]), "argument 2 is now"),
    ],
)
def test_a_change_to_a_command_is_reported(change, reason):
    old = read_json(RELEASES[0] / "commands.json")
    new = copy.deepcopy(old)
    change(new["labkit submit"])
    [found] = command_line.breaks(old, new)
    assert found.startswith(f"labkit submit: {reason}")


@pytest.mark.parametrize(
    ("compare", "later", "reasons"),
    [
        ("keys", '{"id": "9", "jobs": [{"cpus": null, "new": 1}], "new": 1}', []),
        ("keys", '{"id": 7, "jobs": [{"cpus": 2}]}', ["id was 'text', and is now 'number'"]),
        ("keys", '{"id": "7", "jobs": [{"cores": 2}]}', ["jobs[].cpus is gone"]),
        ("values", '{"id": "7", "jobs": [{"cpus": 2, "new": 1}]}', []),
        ("values", '{"id": null, "jobs": [{"cpus": 2}]}', ["id was '7', and is now None"]),
        (
            "values",
            '{"id": "7", "jobs": [{"cpus": 2}, {}]}',
            ["jobs was 'a list of 1', and is now 'a list of 2'"],
        ),
    ],
)
def test_printed_json_may_only_gain_keys(compare, later, reasons, tmp_path):
    def printing(text):
        return tours.run_step({"run": f"echo '{text}'", "compare": compare}, tmp_path)

    (tmp_path / "work").mkdir()
    was = printing('{"id": "7", "jobs": [{"cpus": 2}]}')
    assert tours.step_breaks(was, printing(later)) == reasons


def test_another_exit_status_is_reported(tmp_path):
    (tmp_path / "work").mkdir()
    [found] = tours.replay([{"run": "echo why; exit 2", "status": 1}], tmp_path)
    assert found.endswith("it exited with 1, and now with 2:\nwhy\n")


def test_an_archive_moves_paths_drops_keys_and_is_searched_for_the_host(tmp_path, monkeypatch):
    old, new = tmp_path / "old", tmp_path / "new"
    (old / "home/practice/etc").mkdir(parents=True)
    (old / "home/practice/etc/munge.key").write_text("secret")
    (old / "home/log").write_text(f"ran in {old}/work on adas-laptop")
    stored_files.pack(old, tmp_path)
    stored_files.unpack(tmp_path, new)
    assert [file.name for file in new.rglob("*") if file.is_file()] == ["log"]
    assert (new / "home/log").read_text() == f"ran in {new}/work on adas-laptop"
    monkeypatch.setattr(socket, "gethostname", lambda: "adas-laptop")
    assert stored_files.traces_of_this_machine(tmp_path) == ["home/log has adas-laptop"]
