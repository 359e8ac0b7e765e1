"""The rules of `labkit explain`, against samples of the messages that they are for."""

import json
import re
from pathlib import Path

import pytest

from labkit.advice.explain.causes import Search
from labkit.advice.explain.rulebook import built_in_rules, load_rules
from labkit.errors import BadInput
from tests.sampling import sample

ROOT = Path(__file__).parent.parent
RULES = built_in_rules()
CODES = [rule.code for rule in RULES]
SAMPLES = [
    json.loads(line)
    for name in ("failures.jsonl", "more-failures.jsonl")
    for line in (ROOT / "tests/data" / name).read_text(encoding="utf-8").splitlines()
]
FAILURES = [(sample["code"], sample["text"]) for sample in SAMPLES if sample["code"]]
CLEAN = [sample["text"] for sample in SAMPLES if not sample["code"]]
# A task that failed for no known reason is no cause, but before a time limit it is no noise either.
NOISE = "\n".join(text for text in CLEAN if "Exited with exit code" not in text)

OWN_RULE = """version = 1
[[rule]]
code = "licence"
match = ["no licence for {product}"]
message = "All licences for {product} are in use."
fix = "Run `licences {product}`, and then `scontrol requeue {id}`."
"""


def explain(text, rules=RULES, piece=10**6):
    search = Search(rules, "42")
    search.read_log((text[at : at + piece] for at in range(0, len(text), piece)), "log")
    return search.causes()


def codes(text, **options):
    return [cause.code for cause in explain(text, **options)]


@pytest.fixture
def rules_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LABKIT_HOME", str(tmp_path))
    (tmp_path / "rules").mkdir()
    return tmp_path / "rules"


@pytest.mark.parametrize(("code", "text"), FAILURES, ids=[code for code, _ in FAILURES])
def test_the_cause_comes_first_however_the_log_looks(code, text):
    noisy = f"{NOISE}\n{text}\n{NOISE}\n"
    coloured = "\n".join(f"\x1b[31m{line}\x1b[0m" for line in text.split("\n"))
    logs = (text, text.upper(), text.lower(), coloured, noisy, noisy.replace("\n", "\r\n"))
    for log in sample(logs, 2):
        assert codes(log)[:1] == [code], log


@pytest.mark.parametrize("piece", sample([100, 7], 1))
def test_the_size_of_the_pieces_makes_no_difference(piece):
    for _, text in FAILURES:
        assert explain(text, piece=piece) == explain(text)


@pytest.mark.parametrize("text", CLEAN, ids=range(len(CLEAN)))
def test_a_clean_or_unfamiliar_log_has_no_cause(text):
    assert codes(text) == []


def test_every_rule_has_a_sample_and_a_code_of_its_own():
    assert sorted(CODES) == sorted({code for code, _ in FAILURES})


@pytest.mark.parametrize("rule", RULES, ids=CODES)
def test_a_rule_names_only_what_exists(rule):
    assert {*rule.explains, rule.followed_by} <= {*CODES, None} - {rule.code}
    used = set(re.findall(r"(?<!\$)\{(\w+)\}", rule.message + rule.fix)) - {"id"}
    assert all(used <= set(phrase.names) for phrase in rule.match)
    assert rule.message.count("`") % 2 == rule.fix.count("`") % 2 == 0


def test_a_reason_for_waiting_fits_in_a_column():
    for rule in RULES:
        if rule.rank == "waiting":
            assert len(rule.message) <= 75 and ". " not in rule.message, rule.code


@pytest.mark.parametrize(
    ("reason", "code"),
    [
        ("Priority", "waiting-priority"),
        ("Resources", "waiting-resources"),
        ("Dependency", "waiting-dependency"),
        ("DependencyNeverSatisfied", "dependency-never-satisfied"),
        ("BeginTime", "waiting-begin-time"),
        ("Reservation", "waiting-reservation"),
        ("Licenses", "waiting-licenses"),
        ("None", "waiting-to-be-scheduled"),
        ("ReqNodeNotAvail, Reserved for maintenance", "waiting-maintenance"),
        ("QOSMaxJobsPerUserLimit", "per-user-job-limit"),
        ("QOSMaxMemoryPerUser", "per-user-resource-limit"),
        ("QOSMaxCpuMinutesPerJobLimit", "per-job-limit"),
        ("QOSGrpGRESRunMinutes", "group-limit"),
        ("QOSGrpGRESMinutes", "allocation-exhausted"),
    ],
)
def test_a_pending_reason_has_one_cause_in_either_form(reason, code):
    assert codes(f"JobState=PENDING Reason={reason} ExitCode=0:0") == [code]
    assert codes(f"  42  normal  pi.sh  ana PD  0:00  1 ({reason})") == [code]


@pytest.mark.parametrize("code", ["out-of-memory", "log-not-writable"])
def test_a_cause_that_is_added_by_name_needs_no_words_from_a_log(code):
    rule = RULES[CODES.index(code)]
    assert set(re.findall(r"\{(\w+)\}", rule.message + rule.fix)) <= {"id"}


def test_a_verdict_comes_before_an_earlier_cause_and_hides_symptoms():
    log = (
        "Traceback (most recent call last):\n"
        "job.sh: line 3: plot: command not found\n"
        "slurmstepd: error: *** JOB 42 ON c7 CANCELLED AT 2025-03-02T10:00:00 DUE TO TIME LIMIT ***"
    )
    assert codes(log) == ["time-limit", "command-not-found"]


def test_ranks_that_an_abort_killed_are_not_blamed_on_memory():
    log = "application called MPI_Abort(MPI_COMM_WORLD, 1)\nsrun: error: c2: task 0: Killed"
    assert codes(log) == ["mpi-abort"]


@pytest.mark.parametrize(
    "line", ["bash: pyhton: command not found", "zsh: command not found: pyhton"]
)
def test_the_missing_command_is_named(line):
    assert explain(line)[0].message == "The shell found no command called pyhton."


def test_an_instructor_adds_a_rule(rules_folder):
    (rules_folder / "course.toml").write_text(OWN_RULE)
    (cause,) = explain("Error: no licence for a;b", load_rules())
    assert cause.message == "All licences for a;b are in use."
    assert cause.fix == "Run `licences 'a;b'`, and then `scontrol requeue 42`."
    assert len(load_rules()) == len(RULES) + 1


def test_the_last_rule_with_a_code_replaces_the_others(rules_folder, tmp_path):
    replacement = OWN_RULE.replace('"licence"', '"disk-quota"')
    (rules_folder / "course.toml").write_text(replacement)
    assert codes("Disk quota exceeded", rules=load_rules()) == []
    assert codes("no licence for x", rules=load_rules()) == ["disk-quota"]
    (tmp_path / "given.toml").write_text(replacement.replace("are in use", "are taken"))
    (cause,) = explain("no licence for x", load_rules([tmp_path / "given.toml"]))
    assert cause.message == "All licences for x are taken."


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("[[rule]]", "[[rule", "not valid TOML"),
        ("version = 1", "version = 2", "version"),
        ("message =", "mesage =", "rule.0.mesage"),
        ('"licence"', '"No Licence"', "rule.0.code"),
        ('"licence"', '"licence"\nrank = "fatal"', "rule.0.rank"),
        ('["no licence for {product}"]', "[]", "rule.0.match"),
        ("message =", 'message = ""\n#', "rule.0.message"),
        ("no licence for {product}", "...", "at least one word"),
        ("no licence for {product}", "a ... b ... c ... d ... e", "more than three gaps"),
    ],
)
def test_a_bad_rule_file_is_refused_with_its_name_and_fault(rules_folder, right, wrong, complaint):
    (rules_folder / "course.toml").write_text(OWN_RULE.replace(right, wrong))
    with pytest.raises(BadInput, match=rf"(?s)course\.toml.*{complaint}"):
        load_rules()


def test_the_example_in_the_manual_works(rules_folder):
    manual = (ROOT / "docs/rules.md").read_text(encoding="utf-8")
    (rules_folder / "course.toml").write_text(re.search(r"(?s)```toml\n(.*?)```", manual)[1])
    log = re.search(r"echo '(.*)' >", manual)[1]
    assert codes(log, rules=load_rules()) == ["no-licence"]
