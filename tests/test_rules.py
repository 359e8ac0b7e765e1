"""The rules of `labkit explain`, against samples of the messages that they are for."""

import re
import textwrap
from pathlib import Path

import pytest

from labkit import explain_text
from labkit.advice.explain.blocks import Block
from labkit.advice.explain.causes import Search
from labkit.advice.explain.first_error import program_of
from labkit.advice.explain.rulebook import built_in_rules, load_rules
from labkit.errors import BadInput
from tests import explain_score
from tests.commands import labkit_json
from tests.explain_score import samples_in
from tests.sample_jobs import submit
from tests.sampling import sample

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests/data"
RULES = built_in_rules()
CODES = [rule.code for rule in RULES]
REAL = samples_in(DATA / "real-failures.jsonl")
MORE = samples_in(DATA / "more-failures.jsonl")
SAMPLES = samples_in(DATA / "failures.jsonl") + MORE + samples_in(DATA / "made-up-clean-logs.jsonl")
FAILURES = [(sample["code"], sample["text"]) for sample in SAMPLES if sample.get("code")]
CLEAN = [sample["text"] for sample in SAMPLES if not sample.get("code")]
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


LOOKS = {
    "plain": lambda text: text,
    "capitals": lambda text: text.upper(),
    "coloured": lambda text: re.sub(r"(?m)^.*$", "\x1b[31m\\g<0>\x1b[0m", text),
    "labelled": lambda text: re.sub(r"(?m)^", "[rank3]: ", text),
    "noisy": lambda text: f"{NOISE}\n{text}\n{NOISE}\n",
    "windows": lambda text: text.replace("\n", "\r\n") + "\r\n",
}


@pytest.mark.parametrize("look", sample(LOOKS, 2))
def test_the_cause_comes_first_however_the_log_looks(look):
    found = [(codes(LOOKS[look](text))[:1], code, text) for code, text in FAILURES]
    assert [each for each in found if each[0] != [each[1]]] == []


def test_real_messages_get_the_advice_that_they_need():
    right = (explain_score.RIGHT, explain_score.QUIET, explain_score.DOUBTED)
    assert [each["case"] for each in REAL if explain_score.outcome(each) not in right] == []


def test_real_harmless_lines_never_hide_a_failure():
    harmless = [each["text"] for each in REAL if "mentions" not in each]
    assert len(harmless) > 20
    for text in harmless:
        assert codes(f"{text}\nZeroDivisionError: division by zero")[0] == "python-zero-division"


@pytest.mark.parametrize(
    ("text", "mentions", "outcome"),
    [
        ("Disk quota exceeded", "quota", explain_score.RIGHT),
        ("Disk quota exceeded", "GPU", explain_score.WRONG),
        ("Disk quota exceeded", None, explain_score.ALARM),
        ("ERROR: flux low", "flux", explain_score.SHOWN),
        ("flux low", "flux", explain_score.NOTHING),
    ],
)
def test_the_score_counts_only_the_advice(text, mentions, outcome):
    label = {"mentions": mentions} if mentions else {}
    assert explain_score.outcome({"text": text} | label) == outcome


def test_a_message_of_lmod_is_found_at_any_width_and_across_two_reads():
    texts = [each["text"] for each in REAL if each["text"].startswith("Lmod has detected")]
    assert len(texts) > 5
    for text in texts:
        for width in range(30, 100, 9):
            wrapped = textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)
            assert codes(wrapped, piece=width)[:1] == codes(text)[:1], wrapped


def test_the_size_of_the_pieces_makes_no_difference():
    for number, (_, text) in enumerate(FAILURES[::4]):
        whole, cut = explain(text), explain(text, piece=7 if number % 2 else 100)
        assert [(c.code, c.line) for c in cut] == [(c.code, c.line) for c in whole]


def test_a_harmless_line_does_not_hide_the_same_words_later():
    harmless = "NCCL INFO libnccl-net.so: cannot open shared object file\n" * 50
    (cause,) = explain(f"{harmless}./pi: libgsl.so: cannot open shared object file", piece=999)
    assert (cause.code, cause.line) == ("library-missing", 51)


def test_labkits_harmless_lines_are_open_to_a_sites_rules_which_can_add_more(rules_folder):
    banner = OWN_RULE.partition("\n")[2].replace('"licence"', '"banner"\nrank = "harmless"')
    banner = re.sub(r"no licence for \{product\}|\{product\}", "Tip:", banner)
    (rules_folder / "course.toml").write_text(OWN_RULE + banner)
    assert codes("WARNING: no licence for x", rules=load_rules()) == ["licence"]
    assert codes("Tip: on Disk quota exceeded, run du", rules=load_rules()) == []


def test_a_general_rule_yields_its_line_to_a_specific_one():
    assert codes("KeyError: 'SLURM_NTASKS'") == ["python-variable-unset"]
    assert codes("KeyError: 'a'\nKeyError: 'SLURM_NTASKS'")[0] == "python-key"


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        *[("numpi", "numpy"), ("Numpy", "numpy"), ("panda", "pandas"), ("pytorch", "torch")],
        *[(name, None) for name in ("numpy", "cupy", "scanpy", "xgboost", "mesh", "torch_scatter")],
    ],
)
def test_a_misspelt_module_gets_its_spelling(name, meant):
    (cause,) = explain(f"ModuleNotFoundError: No module named '{name}'")
    assert re.findall(r"Did you mean `(\w+)`", cause.fix) == ([meant] if meant else [])


@pytest.mark.parametrize(("name", "meant"), [("pyhton", ["python"]), ("python3.12", [])])
def test_a_misspelt_command_gets_its_spelling(name, meant):
    (cause,) = explain(f"bash: {name}: command not found")
    assert re.findall(r"Did you mean `(\w+)`", cause.fix) == meant


def test_without_a_rule_the_first_real_error_is_shown():
    before = "could not tune, using defaults\nWARNING: error: slow\n0 failed\nL2 error: 1e-9\n"
    after = "step\n" * 40 + "ERROR: giving up\nsrun: error: c1: task 0: Exited with exit code 1\n"
    result = explain_text(f"{before}./mesher: error: <b>cell</b> 812 is inside out\n{after}")
    assert (result.first_error.line, result.first_error.program) == (5, "mesher")
    assert "812" not in result.tail and "812" in result.causes_text()
    assert result.help_request in str(result)
    assert re.search(r"(?s)<details><summary>.*help desk.*812.*</details>", result.html())
    assert "<b>cell" not in result.html()


@pytest.mark.parametrize("text", ["all done", "Segmentation fault"])
def test_a_clean_or_explained_log_needs_no_help_desk(text):
    assert "help desk" not in str(explain_text(text)) + explain_text(text).html()


@pytest.mark.parametrize(
    ("line", "program"),
    [
        ("tar: Error is not recoverable: exiting now", "tar"),
        ("3: /opt/bin/gmx_mpi: fatal error", "gmx_mpi"),
        ("ModuleCmd_Load.c(208):ERROR:105: Unable to locate a modulefile", None),
        ("job.sh: line 3: kill: (9) - No such process", "the shell"),
        ("pi.c:3:1: error: too few arguments", "the compiler"),
        ("error: the mesh is open", None),
        ("FATAL: the mesh is open", None),
    ],
)
def test_a_program_is_named_only_if_the_line_shows_it(line, program):
    assert program_of(line) == program


@pytest.mark.parametrize("last", ["RuntimeError: the mesh is open", "mesh.Open: cell 812"])
def test_the_error_of_a_traceback_is_its_last_line(last):
    log = f'Traceback (most recent call last):\n  File "a.py", line 1\n    main()\n{last}\n'
    error = explain_text(log).first_error
    assert (error.text, error.line, error.program) == (last, 4, "Python")


def test_a_number_called_error_is_none_but_an_exception_with_a_number_is():
    assert explain_text("error: 0.01\nRuntimeError: 7").first_error.line == 2


def test_most_real_errors_would_be_shown_even_with_no_rule():
    failures = [each["text"] for each in REAL if "mentions" in each]
    shown = 0
    for text in failures:
        search = Search([rule for rule in RULES if rule.rank == "harmless"])
        search.read_log([text], "log")
        shown += search.first_error is not None
    assert shown > 0.85 * len(failures)


def test_the_message_for_the_help_desk_has_the_job_its_script_and_its_log(local, folder):
    commands = "echo 'mesher: error: cell 812'; seq 40; exit 3"
    (folder / "by_hand.sh").write_text(f"#!/bin/bash\n{commands}\n")
    job = submit(local, "", commands)
    by_hand = local.ask("sbatch --parsable --wait by_hand.sh || true").strip()
    for job_id in (job.wait().id, by_hand):
        reply = labkit_json("explain", job_id, exit_status=1)
        assert reply["first_error"]["program"] == "mesher"
        for part in (f"Job: {job_id} ", "Site: practice", f"Log: slurm-{job_id}.out", commands):
            assert part in reply["help_request"]


@pytest.mark.parametrize("text", CLEAN, ids=range(len(CLEAN)))
def test_a_clean_or_unfamiliar_log_has_no_cause(text):
    assert codes(text) == []


def test_every_rule_has_a_sample_and_a_code_of_its_own():
    shown = {code for code, _ in FAILURES} | {c for each in REAL for c in codes(each["text"])[:1]}
    every_line = Block("\n".join(each["text"] for each in REAL + SAMPLES))
    harmless = [rule for rule in RULES if rule.rank == "harmless"]
    shown |= {rule.code for rule in harmless if any(any(every_line.hits(p)) for p in rule.match)}
    assert sorted(CODES) == sorted(shown)


def test_every_sample_says_where_it_came_from():
    assert all(each["origin"] for each in REAL)
    assert all(re.match("(ran|report|source): ", each["origin"]) for each in MORE)


def test_a_rule_names_only_what_exists():
    for rule in RULES:
        assert {*rule.explains, rule.followed_by} <= {*CODES, None} - {rule.code}, rule.code
        assert rule.message.count("`") % 2 == rule.fix.count("`") % 2 == 0, rule.code
        assert not rule.spellings or all("name" in phrase.names for phrase in rule.match), rule.code


def test_the_harmless_rules_come_last_so_that_they_apply_to_all():
    are_harmless = [rule.rank == "harmless" for rule in RULES]
    assert are_harmless == sorted(are_harmless)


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
