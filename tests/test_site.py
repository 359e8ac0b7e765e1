import pytest

from labkit.errors import BadInput, SiteUnreachable
from labkit.model.site import load_site
from tests.recordings import DATA

VERSION_1 = DATA / "site-v1.toml"


def test_a_version_1_file_opens_whole():
    site = load_site(VERSION_1)
    assert (site.name, site.host, site.work_folder) == ("uni", "login.example.org", "~/course")
    assert (site.partition("gpu"), site.partition("debug")) == ("a100", "debug")
    assert (site.setup[0], site.path, site.poll_seconds) == (
        "module load python",
        ("/opt/slurm/bin",),
        10,
    )


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    file = tmp_path / "uni.toml"
    file.write_text(VERSION_1.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert load_site(file) == load_site(VERSION_1)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"version = 1\nhots = 'a'", "hots"),
        (b"version = 2", "version"),
        (b"version = 1\nhost = '-oProxyCommand=x'", "host"),
        (b"version = 1\nhost = login", "line 2"),
        ("version = 1".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(tmp_path, content, words):
    (tmp_path / "site.toml").write_bytes(content)
    with pytest.raises(BadInput, match=words):
        load_site(tmp_path / "site.toml")


def test_the_environment_chooses_when_the_caller_does_not(monkeypatch):
    monkeypatch.setenv("LABKIT_SITE", str(VERSION_1))
    assert load_site().name == "uni"


def test_unknown_and_stopped_sites(monkeypatch, tmp_path):
    monkeypatch.setenv("LABKIT_HOME", str(tmp_path))
    with pytest.raises(BadInput, match="practice, practice-ssh"):
        load_site("practise")
    with pytest.raises(SiteUnreachable, match="labkit cluster up"):
        load_site()
