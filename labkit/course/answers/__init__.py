"""Find the answers in a notebook, and the code that each needs, without running any of it."""
