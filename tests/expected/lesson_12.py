PROMISES = [
    r"filename:lineno\(function\)\n.*spins_slow\.py:\d+\(energy\)",  # the first row
    r"add up to -[\d,]+\n +\d+%  spins_slow\.py:1[23] ",
    r"light: at best [\d.]+ billion",
    r"equal shares .* busy for \d+%.*\non demand .*\nlargest first",
]

MISTAKES = [
    ("12.1", "-np.sum", "np.sum", "sign"),
    ("12.1", "-np.sum", "-2 * np.sum", "twice"),
    ("12.1", "axis=1", "axis=0", "one direction"),
    ("12.1", "np.sum(spins * (above + left))", "sum(sum(spins * (above + left)))", "loops"),
    ("12.1", ", axis=1", "", "one long row"),
    (
        "12.1",
        "return -np.sum(spins * (above + left))",
        "spins *= above + left\n    return -spins.sum()",
        "changed",
    ),
    (
        "12.3",
        "[0] * workers",
        "np.zeros(workers, int).tolist()\n    durations = map(int, durations)",
        "fractions",
    ),
    ("12.2", "max(size / bandwidth, ", "(size / bandwidth + ", "do not add"),
    ("12.2", "size / bandwidth", "size / bandwidth / cores", "no more bandwidth"),
    ("12.2", "rate * cores", "rate", "share the operations"),
    ("12.3", "in durations", "in sorted(durations)[::-1]", "order of the list"),
    ("12.3", "max(free_at)", "sum(free_at) / workers", "cannot be cut"),
]

ALSO_RIGHT = [
    ("12.1", "np.roll(spins, 1, axis=0)", "np.roll(spins, -1, 0)"),
    ("12.2", "operations / (rate * cores)", "operations / rate / cores"),
    ("12.3", "free_at.index(min(free_at))", "np.argmin(free_at)"),
]
