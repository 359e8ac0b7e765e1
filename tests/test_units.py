import pytest
from hypothesis import given
from hypothesis import strategies as st

from labkit.errors import BadInput
from labkit.model import units
from labkit.model.units import GIB, MIB


@pytest.mark.parametrize(
    ("text", "size"),
    [("512", 512 * MIB), ("2GB", 2 * GIB), ("100Gb", 100 * GIB), ("1t", 1024 * GIB), ("1K", MIB)],
)
def test_memory_is_binary_and_defaults_to_mib(text, size):
    assert units.parse_memory(text) == size


@pytest.mark.parametrize(("text", "meant"), [("4.2G", "4301M"), ("4GiB", "4G"), ("500 MB", "500M")])
def test_a_size_that_slurm_refuses_gets_the_spelling_that_it_takes(text, meant):
    with pytest.raises(BadInput, match=f"write {meant}"):
        units.parse_memory(text)


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        *[("10", 10), ("10:00", 10), ("90:00", 90), ("0:01", 1), ("1:30:00", 90)],
        *[("1-2", 1560), ("1-2:30", 1590), ("1-0:0:1", 1441)],
    ],
)
def test_time_is_read_as_slurm_reads_it(text, minutes):
    assert units.parse_time(text) == minutes * 60


@pytest.mark.parametrize("text", ["0", "-1", "INFINITE", "unlimited", "00:00:00"])
def test_no_time_limit(text):
    assert units.parse_time(text) is None


@pytest.mark.parametrize("text", ["", "1h", "1.5", "1:2:3:4", "-5", "٣", "9" * 5000, "5\n"])
def test_nonsense_is_refused(text):
    for parse in (units.parse_time, units.parse_memory):
        with pytest.raises(BadInput):
            parse(text)


@given(st.integers(1, 10**7))
def test_what_is_written_reads_back(count):
    assert units.parse_memory(units.format_memory(count * MIB)) == count * MIB
    assert units.parse_time(units.format_time(count * 60)) == count * 60
