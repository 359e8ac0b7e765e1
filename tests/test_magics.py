import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from labkit.errors import BadInput, CommandFailed


@pytest.fixture
def shell(cluster):
    shell = InteractiveShell(config=Config(HistoryManager={"enabled": False}))
    shell.run_line_magic("load_ext", "labkit")
    shell.user_ns["cluster"] = cluster
    return shell


def test_a_value_stays_one_word_and_the_real_command_is_shown(shell, capsys):
    shell.user_ns["text"] = "a b; $(echo c)"
    shell.run_cell_magic("site", "", "printf '[%s]' {{ text }} ${HOME:+home}\n")
    assert capsys.readouterr().out == (
        "$ printf '[%s]' 'a b; $(echo c)' ${HOME:+home}\n\n[a b; $(echo c)][home]"
    )


def test_srun_does_not_swallow_the_next_line(shell, capsys):
    shell.run_cell_magic("site", "", "srun cat\necho next\n")
    assert capsys.readouterr().out.endswith("next\n")


def test_a_failing_line_stops_the_cell_unless_it_may_fail(shell, capsys):
    with pytest.raises(CommandFailed):
        shell.run_cell_magic("site", "", "echo why >&2; false\necho never\n")
    shell.run_cell_magic("site", "--may-fail", "false\necho on; exit 4\n")
    assert capsys.readouterr().out == "why\non\n[exit status 4]\n"
    with pytest.raises(BadInput):
        shell.run_cell_magic("site", "sinfo", "true\n")
