"""Right and wrong answers to lesson 13's functions, in the form of answers.py."""

TALK = "4 * (lat + n / bw) * (p > 1)"

ANSWERS = {
    "13.1": (
        "a, s, b, t",
        [
            "(s * b - t * a) / (b - a), (b - a) / (t - s)",
            "slope, start = np.polyfit([a, b], [s, t], 1)\nreturn start, 1 / slope",
        ],
        ["s, b / t", "s, (b - a) / (t - s)", "(b - a) / (t - s), (s * b - t * a) / (b - a)"],
    ),
    "13.4": (
        "n, p, spin, lat, bw",
        [
            f"(n + p - 1) // p * n * spin + {TALK}",
            f"max(map(len, np.array_split(range(n), p))) * n * spin + {TALK}",
        ],
        [
            f"n * n / p * spin + {TALK}",
            f"(n // p + 1) * n * spin + {TALK}",
            f"round(n / p) * n * spin + {TALK}",
            f"(n // p + n % p) * n * spin + {TALK}",
            f"math.ceil(n * n / p) * spin + {TALK}",
            f"max(math.ceil(n / p) * n * spin, {TALK})",
        ],
    ),
}
