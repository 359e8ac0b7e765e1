"""The dashboard and the map, driven from Python. tests/test_browser.py uses a mouse."""

import time

import pytest

import labkit
from labkit import practice
from labkit.advice.explain import queue_in_words
from labkit.cluster import session_of
from labkit.display.node_map import NodeMap
from labkit.errors import SiteUnreachable
from labkit.model.records import Status
from labkit.model.site import load_site
from labkit.schedulers.slurm import slurm_commands, slurm_replies
from tests.commands import labkit_json, run_labkit
from tests.sample_jobs import submit
from tests.waiting import eventually
from tests.widget_parts import control, shown


class Counting(labkit.Cluster):
    """A cluster of its own, with its own poll, that keeps a list of its questions."""

    def __init__(self):
        super().__init__(load_site("practice"))
        self.asked, self.down = [], False
        connection = session_of(self).connection
        self._run, connection.run = connection.run, self._count

    def _count(self, commands, *arguments, **options):
        self.asked.append(commands.splitlines()[-1])
        if self.down:
            raise SiteUnreachable("Slurm does not answer")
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


def test_a_site_that_stops_answering_is_reported_and_left_in_peace(site):
    submit(site, "--hold", "true")
    board = labkit.dashboard(site)
    site.down = True
    eventually(lambda: rests(board))
    assert "does not answer" in shown(board)
    site.down = False
    board.refresh()
    eventually(lambda: "updates by itself" in shown(board))
    board.close()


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


def test_a_dashboard_forgets_its_oldest_ended_jobs():
    seen = queue_in_words.SeenJobs()
    for number in range(1, 500):
        lines = seen.update([Status("0", "long", "RUNNING"), Status(str(number), "a", "FAILED")])
    newest = [str(499 - n) for n in range(queue_in_words.MOST_REMEMBERED + 1)]
    assert [line.id for line in lines] == [*newest, "0"]


def test_a_reserved_node_has_room_for_the_jobs_of_its_reservation():
    rows = [
        f"c{n}|batch|{state}|0/4/0/4|4096|0|(null)|"
        for n, state in enumerate(["reserved", "maint"])
    ]
    text = str(NodeMap(slurm_replies.node_loads("\n".join(rows)), "", "sinfo"))
    assert "2 nodes, with 4 CPUs free. A reserved node takes only the jobs of its" in text
