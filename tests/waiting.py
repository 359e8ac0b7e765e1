"""Wait for something that another process does."""

import time


def eventually(condition, seconds=60):
    """Wait for something that must happen. The limit only stops a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result
