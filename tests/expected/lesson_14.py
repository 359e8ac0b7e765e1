PROMISES = [
    r"temperature energy magnetisation\n1\.600 -1\.9\d+ 0\.9[78]\d+\n",
    r"3\.000 -0\.8[012]\d+ 0\.0\d+\n\s*real",
    r"NumPy 2\.",
]

MISTAKES = []  # the answer is a program, so tests/test_ising_checks.py has these
ALSO_RIGHT = []
