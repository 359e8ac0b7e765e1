"""A file is written whole or not at all, and keeps its permissions."""

import stat

import pytest

from labkit.files.script_files import ScriptSaver
from labkit.files.whole_writes import draft_of, write_whole
from labkit.files.zips import whole_zip
from labkit.model.site import load_site
from labkit.site_setup.draft_site import set_environment


def mode_of(file):
    return stat.S_IMODE(file.stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o755, 0o444, 0o664], ids=oct)
def test_a_file_keeps_its_mode(tmp_path, mode):
    (file := tmp_path / "file").write_text("old")
    file.chmod(mode)
    write_whole(file, "new")
    assert (file.read_text(), mode_of(file)) == ("new", mode)
    with whole_zip(file) as archive:
        archive.writestr("a", "b")
    assert mode_of(file) == mode


def test_a_new_file_gets_the_usual_mode(tmp_path):
    (tmp_path / "usual").touch()
    write_whole(tmp_path / "new", "text")
    assert mode_of(tmp_path / "new") == mode_of(tmp_path / "usual")


def test_a_private_files_draft_is_never_readable_by_others(tmp_path):
    (file := tmp_path / "site.toml").touch(0o600)
    with draft_of(file) as draft:
        draft.write_text("secret")
        assert mode_of(draft) == 0o600


def test_a_script_that_is_saved_again_can_still_be_run(folder):
    saver = ScriptSaver()
    saver.save("pi", "old").chmod(0o750)
    file = saver.save("pi", "new")
    assert (file.name, file.read_text(), mode_of(file)) == ("pi.sh", "new", 0o750)


@pytest.mark.parametrize(
    "text",
    [
        "# ours\nversion = 1  # format\n\n[partitions]\ncpu = 'a'  # small\n",
        "# ours\nversion = 1  # format\n  'environment' = '/old'\npartitions.cpu = 'a'  # small",
        "\ufeff# ours\r\n  version=1  # format\r\n[partitions]\r\ncpu = 'a'  # small\r\n",
        "# ours\nsetup = ['''\nenvironment = 1\n''']\nversion = 1  # format\n"
        "partitions = {cpu = 'a'}  # small",
    ],
    ids=["plain", "quoted key", "from Windows", "look-alike in a text"],
)
def test_setting_the_environment_changes_nothing_else(tmp_path, text):
    (file := tmp_path / "site.toml").write_bytes(text.encode())
    file.chmod(0o600)
    before = load_site(file)
    set_environment(file, '~/my "env"')
    assert load_site(file) == before.model_copy(update={"environment": '~/my "env"'})
    assert all(comment in file.read_text() for comment in ("# ours", "# format", "# small"))
    assert mode_of(file) == 0o600
