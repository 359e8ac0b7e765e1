"""The dashboard and the map, driven from Python. tests/test_browser.py uses a mouse."""

import time

import pytest

import labkit
from labkit import practice
from labkit.cluster import session_of
from labkit.display.node_map import NodeMap
from labkit.errors import LoginNeeded, SiteUnreachable
from labkit.jobs import polling
from labkit.model.records import Status
from labkit.model.site import load_site
from labkit.schedulers.slurm import slurm_commands, slurm_replies
from labkit.widgets import live_view
from tests.commands import before_each_command, json_here, labkit_json, run_here, run_labkit
from tests.sample_jobs import submit
from tests.waiting import eventually
from tests.widget_parts import control, shown


class Counting(labkit.Cluster):
    """A cluster of its own, with its own poll, that keeps a list of its questions."""

    def __init__(self):
        super().__init__(load_site("practice"))
        self.asked, self.failure = [], None
        connection = session_of(self).connection
        self._run, connection.run = connection.run, self._count

    def _count(self, commands, *arguments, **options):
        self.asked.append(commands.splitlines()[-1])
        if self.failure:
            raise self.failure
        return self._run(commands, *arguments, **options)


@pytest.fixture
def site(local):
    eventually(lambda: not local.jobs())
    return Counting()


def line(board, job_id):
    return next((job for job in board.jobs if job.id == job_id), None)


def rests(view):
    return not view._feed.running


def test_the_poll_rests_when_nothing_is_live_and_wakes_on_a_submission(site):
    board, nodes = labkit.dashboard(site), labkit.cluster_map(site)
    assert rests(board)
    job = submit(site, "-c3 -J '<b>x</b>'", "sleep 300")
    eventually(lambda: "on cpu" in shown(board) and "1 of 4 free" in shown(nodes))
    assert "&lt;b&gt;x" in shown(board)
    assert "<b>x" not in shown(board)
    board.cancel(job.id)
    eventually(lambda: line(board, job.id).state == "CANCELLED" and rests(board))
    assert "1 of 4 free" not in shown(nodes)
    site.asked.clear()
    time.sleep(3 * site.site.poll_seconds)
    assert site.asked == []


def test_a_thousand_tasks_and_three_views_cost_one_call_a_refresh(site, monkeypatch):
    eventually(lambda: not site.jobs())  # an earlier test's job that ends would redraw the map
    job = submit(site, "--array=0-999%1 -o /dev/null", "sleep 300")
    eventually(lambda: any(task.state == "RUNNING" for task in site.jobs()))
    views = [labkit.dashboard(site), labkit.dashboard(site), labkit.cluster_map(site)]
    assert line(views[0], job.id).tasks == {"PENDING": 999, "RUNNING": 1}
    calls_so_far = []
    monkeypatch.setattr(views[0], "receive", lambda _: calls_so_far.append(len(site.asked)))
    eventually(lambda: len(calls_so_far) >= 5)
    assert site.asked[calls_so_far[-3] : calls_so_far[-1]] == [slurm_commands.QUEUE] * 2
    for view in views:
        view.close()
    eventually(lambda: rests(views[0]))


def test_the_buttons(site):
    job = submit(site, "", "echo '<i>first</i>'; until [ -e go ]; do sleep 0.1; done; pyhton")
    board = labkit.dashboard(site)
    control(board, "Log").click()
    eventually(lambda: "&lt;i&gt;first" in shown(board))
    site.shell("touch go")
    eventually(lambda: "pyhton: command not found" in shown(board))
    eventually(lambda: line(board, job.id).ended and control(board, "Cancel").disabled)
    control(board, "Why?").click()
    eventually(lambda: "no command called pyhton" in shown(board))
    control(board, "Report").click()
    eventually(lambda: "It stopped early" in shown(board))


def test_a_site_that_stops_answering_is_reported_and_the_views_recover_with_it(site):
    submit(site, "--hold", "true")
    board = labkit.dashboard(site)
    site.failure = SiteUnreachable("Slurm does not answer")
    eventually(lambda: site.watcher.poller.failures > polling.MOST_FAILURES)
    assert "does not answer" in shown(board)
    site.failure = None
    eventually(lambda: "updates by itself" in shown(board))
    board.close()


@pytest.mark.parametrize("error", [LoginNeeded, SiteUnreachable])
def test_a_refused_login_or_a_long_outage_leaves_the_site_in_peace(site, monkeypatch, error):
    if error is SiteUnreachable:
        monkeypatch.setattr(live_view, "LONGEST_OUTAGE", 0)
    board = labkit.dashboard(site)
    site.failure = error("No way in")
    board.refresh()
    eventually(lambda: rests(board))
    assert ("No way in" in shown(board), site.watcher.poller.failures) == (True, 1)


def test_the_last_jobs_to_end_and_to_fail_keep_a_row_whatever_their_ids(site):
    board = labkit.dashboard(site)
    board.close()
    short = [Status(str(n), "short", "COMPLETED", end=f"2026-01-01T10:{n}") for n in range(20, 40)]
    for state, minute in [("COMPLETED", 59), ("FAILED", 59), ("FAILED", 10)]:
        board.receive([Status("1", "long", state, end=f"2026-01-01T10:{minute}"), *short])
        assert f"long</div><div><b>{state}" in shown(board)
        assert "<b>39</b>" in shown(board) and "<b>30</b>" not in shown(board)


@pytest.mark.parametrize("exit_status", [1, 127])
def test_a_site_whose_sacct_refuses_or_is_missing(site, monkeypatch, exit_status):
    before_each_command(site, monkeypatch, f"sacct() {{ echo no >&2; return {exit_status}; }}")
    job = submit(site, "--array=0-1", "exit $SLURM_ARRAY_TASK_ID").wait()
    assert (job.state, job.exit_code) == ("FAILED", 1)
    assert line(labkit.dashboard(site), job.id).tasks == {"COMPLETED": 1, "FAILED": 1}
    assert f"{job.id}_1" in [task.id for task in site.jobs(ended=True)]


def test_cancelling_says_what_it_found(site):
    job = submit(site, "--hold --array=0-9%2", "true")
    error = json_here("cancel", f"{job.id}_99", status=1)["error"]
    assert f"no job {job.id}_99" in error and "are 0-9." in error
    [task] = json_here("cancel", f"{job.id}_3")["jobs"]
    assert (task["id"], task["state"]) == (f"{job.id}_3", "CANCELLED")
    assert "are 0-2,4-9." in json_here("cancel", f"{job.id}_3", status=1)["error"]
    job.cancel()
    assert "had already ended" in run_here("cancel", job.id).stdout


def test_the_terminal_follows_a_job_to_its_end(site):
    job = submit(site, "-J 'a\x1b[2Jb'", "sleep 4")
    text = run_labkit("dashboard").stdout
    assert "COMPLETED" in [row for row in text.splitlines() if job.id in row][-1]
    assert "\x1b" not in text
    assert labkit_json("dashboard")["jobs"][0]["id"] == job.id


def test_the_map_counts_gpus_and_memory(site):
    submit(site, "-p gpu --gres=gpu:1 --mem=1G", "sleep 300").wait_until_started()
    [node] = [node for node in labkit_json("map")["nodes"] if node["name"] == "gpu1"]
    assert (node["free_cpus"], node["free_memory_bytes"], node["free_gpus"]) == (3, 3 * 2**30, 1)


def test_simulated_gpus_are_labelled(site):
    shown = [run_labkit(command).stdout for command in ("map", "hardware")]
    nodes = labkit.cluster_map(site)
    shown += [str(nodes), nodes._picture.value]
    assert ["SIMULATED" in text for text in shown] == [practice.status().simulated_gpu] * 4


def test_the_map_of_a_large_site():
    rows = [f"c{n}|all*|allocated|64/0/0/64|1024|1024|(null)|(null)" for n in range(2000)]
    rows += ["g1|all*|mixed|4/60/0/64|1024|0|gpu:a100:4(S:0-1)|gpu:a100:3(IDX:0-1,3)"]
    rows += ["g2|all*|drained*|0/0/64/64|1024|0|gpu:4|gpu:0"]
    text = str(NodeMap(slurm_replies.node_loads("\n".join(rows)), "", "sinfo"))
    assert "2,002 nodes, with 60 CPUs and 1 GPU free" in text
    assert text.splitlines()[2] == "  g1 (mixed)"
    assert len(text.splitlines()) < 100


def test_a_reserved_node_has_room_for_the_jobs_of_its_reservation():
    rows = [
        f"c{n}|batch|{state}|0/4/0/4|4096|0|(null)|"
        for n, state in enumerate(["reserved", "maint"])
    ]
    text = str(NodeMap(slurm_replies.node_loads("\n".join(rows)), "", "sinfo"))
    assert "2 nodes, with 4 CPUs free. A reserved node takes only the jobs of its" in text
