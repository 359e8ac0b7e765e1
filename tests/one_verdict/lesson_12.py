"""Right and wrong answers to lesson 12's functions, in the form of answers.py."""

FREE = "t = [0] * w\nfor s in d:\n    "

ANSWERS = {
    "12.1": (
        "s",
        [
            "-sum((s * np.roll(s, 1, axis)).sum() for axis in (0, 1))",
            "-(s * sum(np.roll(s, k, a) for k in (1, -1) for a in (0, 1))).sum() / 2",
            "i = np.arange(len(s)) - 1\nreturn -np.vdot(s, s[i] + s[:, i])",
            "2 * (np.sum(s != np.roll(s, 1, 0)) + np.sum(s != np.roll(s, 1, 1)) - s.size)",
        ],
        [
            "-np.sum(s[1:] * s[:-1]) - np.sum(s[:, 1:] * s[:, :-1])",
            "-np.sum(s * (np.roll(s, 1) + np.roll(s, 1, 0)))",
            "-np.sum(s * np.roll(s, (1, 1), (0, 1))) * 2",
            "-np.mean(s * (np.roll(s, 1, 0) + np.roll(s, 1, 1)))",
            "-sum(np.dot(s[i], s[i - 1] + np.roll(s[i], 1)) for i in range(len(s)))",
            "-np.sum(s * (np.roll(s, 1, 0) + np.roll(s, 1, 1)), axis=0)",
        ],
    ),
    "12.2": (
        "s, o, b, r, c",
        ["np.maximum(s / b, o / r / c)", "s / b if s * r * c > o * b else o / r / c"],
        [
            "s / b + o / r / c",
            "max(s / b, o / r) / c",
            "s / b",
            "o / r / c",
            "max(s // b, o // r // c)",
        ],
    ),
    "12.3": (
        "d, w",
        [
            FREE + "t.sort()\n    t[0] += s\nreturn max(t)",
            "import heapq\n" + FREE + "heapq.heapreplace(t, t[0] + s)\nreturn max(t)",
        ],
        [
            "max(sum(d[i::w]) for i in range(w))",
            "max(max(d), sum(d) / w)",
            FREE + "t.sort()\n    t[0] += s\nreturn t[0]",
            FREE + "t.sort()\n    t[0] += s\nreturn t[-1]",
            FREE + "t.sort()\n    t[0] += int(s)\nreturn max(t)",
        ],
    ),
}
