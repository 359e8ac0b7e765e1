"""The job form, driven from Python. tests/test_browser.py drives it with a mouse."""

import pytest

import labkit
from labkit import Job
from labkit.errors import InvalidJob
from tests.waiting import eventually
from tests.widget_parts import control, shown


def test_the_form_gives_back_the_job_that_it_was_given(local):
    job = Job("a\nb", partition="gpu", shards=2, array="0-3", inputs=["a b.py"], results=["r"])
    form = labkit.job_form(job, local)
    assert form.job == job
    assert form.script == local.script(job)


def test_the_form_warns_of_a_command_that_bash_cannot_read(local):
    form = labkit.job_form(cluster=local).set(command='echo "hello')
    assert [finding.code for finding in form.findings] == ["shell-syntax"]
    assert "missing quote" in shown(form)
    assert form.set(command='echo "hello"').findings == []


def test_choices_and_limits_come_from_the_site(cluster):
    form = labkit.job_form(cluster=cluster)
    assert control(form, "Partition").options == ("normal", "gpu")
    assert "up to 4G a node" in shown(form)
    assert "up to 8 a node" not in shown(form)
    assert "up to 8 a node" in shown(form.set(partition="gpu"))


@pytest.mark.parametrize(
    ("values", "problems"),
    [
        ({"memory": "5G"}, {"memory": "has 4G"}),
        ({"cpus_per_task": 5}, {"cpus_per_task": "4 CPUs"}),
        ({"tasks": 3, "cpus_per_task": 2}, {"tasks": "6 CPUs on one node"}),
        ({"nodes": 3, "tasks": 3}, {"nodes": "2 at most"}),
        ({"gpus": 1}, {"gpus": "Choose the partition gpu"}),
        ({"time": "2-0"}, {"time": "1-00:00:00 at most"}),
        ({"partition": "fast"}, {"partition": "normal, gpu"}),
        ({"name": "$(reboot)"}, {"name": "letters, digits"}),
        ({"mail": "a@b.org\n#SBATCH -N2"}, {"mail": "one address"}),
        ({"nodes": "", "memory": "9G"}, {"nodes": "whole number", "memory": "has 4G"}),
    ],
)
def test_a_wrong_field_is_marked_and_nothing_is_sent(local, folder, values, problems):
    form = labkit.job_form(cluster=local).set(**values)
    assert form.problems.keys() == problems.keys()
    assert all(words in form.problems[f] and words in shown(form) for f, words in problems.items())
    assert control(form, "Submit").disabled
    for action in (form.save, form.submit):
        with pytest.raises(InvalidJob):
            action()
    assert list(folder.iterdir()) == []


def test_what_a_student_types_is_not_html(local):
    form = labkit.job_form(Job("echo '<script>'"), local)
    assert "<script>" not in shown(form)
    assert "<i>" not in shown(form.set(memory="<i>"))


def test_a_burst_of_clicks_submits_once(cluster):
    name = f"burst-{cluster.site.name}"
    form = labkit.job_form(Job("echo $((6 * 7))", name=name), cluster)
    button = control(form, "Submit")
    for _ in range(5):
        button.click()
    eventually(lambda: "COMPLETED" in shown(form) and button.description == "Submit")
    assert ">42<" in shown(form)
    assert [job.id for job in cluster.jobs(ended=True) if job.name == name] == [form.submitted.id]


def test_a_failure_after_a_click_is_shown_and_the_form_still_works(local):
    form = labkit.job_form(Job("true", inputs=["absent.py"]), local)
    (button := control(form, "Submit")).click()
    eventually(lambda: "Cannot send" in shown(form) and button.description == "Submit")
    assert form.set(inputs=[]).submit().wait().state == "COMPLETED"


def test_a_form_that_is_made_again_has_its_typed_values_and_its_job(local, folder, monkeypatch):
    job = Job("true", memory="200M")
    form = labkit.job_form(job, local).set(time=7)  # code sets this again when it runs again
    control(form, "Memory").value = "300M"
    control(form, "Submit").click()
    again = labkit.job_form(job, local)
    assert (again.job.memory, again.job.time) == ("300M", job.time)
    assert again.submitted.id == form.submitted.id
    eventually(lambda: "COMPLETED" in shown(again))

    edited = labkit.job_form(job.replace(command="date"), local)
    assert (edited.job.memory, edited.submitted) == ("200M", None)
    monkeypatch.chdir(folder.parent)
    assert labkit.job_form(job, local).submitted is None


@pytest.mark.parametrize(
    ("stored", "memory"),
    [
        ('{"version":1,"typed":{"memory":"300M"},"job_id":"7","job_time":1.5}', "300M"),
        ('{"version":1,"typed":{"partition":"gone","colour":"red"}}', "200M"),
        ('{"version":1,"typ', "200M"),
    ],
)
def test_a_form_opens_whatever_its_file_holds(local, labkit_home, stored, memory):
    job, before = Job("true", memory="200M"), set(labkit_home.glob("forms/*"))
    control(labkit.job_form(job, local), "Memory").value = "1G"
    [file] = set(labkit_home.glob("forms/*")) - before
    file.write_text(stored)
    form = labkit.job_form(job, local)
    assert (control(form, "Memory").value, form.submitted) == (memory, None)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"memory": "4"}, "this is 4M"),
        ({"memory": "1.5G"}, "write 1536M"),
        ({"memory": "4.2G"}, "has 4G"),
        ({"time": "2"}, "in minutes: 00:02:00"),
        ({"time": "1:30"}, "write 1:30:00"),
    ],
)
def test_a_value_that_may_not_mean_what_it_seems_gets_a_remark(local, values, words):
    assert words in shown(labkit.job_form(cluster=local).set(**values))
