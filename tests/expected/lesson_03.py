from tests.expected import rungs

PROMISES = [
    r"pi is about 3\.1",
    r"This job has 100M",
    r"(?m)^\d+ +pi +COMPLETED +\d{4}-",  # the job is found again
    r"(?s)Job \d+ to start at.*Line 8, warning \[ignored-directive\]",
    r"(?s)FAILED +2:0.*can't open file.*\[python-file-missing\]",
    r"numba, compiling",
    *rungs("2,000,000", "my loop", "plain loop", "NumPy blocks", "labkit numba"),
]

MISTAKES = [
    ("03.1", "4 * hits", "hits", "Multiply it by 4"),
    ("03.1", "< 1", "> 1", "misses"),
    ("03.1", "4 * hits / len(xs)", "3.14159", "Use the points"),
    ("03.1", "return", "_ =", "returned nothing"),
    ("03.2", " ** 2", "", "square it"),
    ("03.3", "#SBATCH --mem", "# SBATCH --mem", "`# SBATCH --mem=300M`. sbatch ignores"),
    ("03.3", "00:02:00", "2:00:00", "120 min"),
    ("03.3", "python pi", "echo python pi", "never started"),
    ("03.4", "np.sum(x * x + y * y < 1)", "sum(a * a + b * b < 1 for a, b in zip(x, y))", "loops"),
    (
        "03.4",
        "x * x + y * y < 1",
        "[x[i] ** 2 + y[i] ** 2 < 1 for i in np.arange(len(x))]",
        "loops",
    ),
    ("03.4", "x * x + y * y < 1", "[d < 1 for d in (x * x + y * y).tolist()]", "loops"),
    ("03.4", "np.sum", "len", "`len` counts"),
    ("03.5", '"GPU"', '"shared memory"', "thousands"),
]

ALSO_RIGHT = [
    ("03.1", "x * x + y * y < 1", "math.hypot(x, y) <= 1"),
    ("03.2", "math.ceil(", "("),
    ("03.3", "--time=00:02:00", "-t 2"),
    ("03.4", "np.sum(x * x + y * y < 1)", "len(x[np.hypot(x, y) < 1])"),
    ("03.5", '"GPU"', '"gpu".upper()'),
]
