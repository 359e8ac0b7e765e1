PROMISES = [
    r"(?s)inside\.txt.* 2097152 +[\d.]+ +[\d.]+\n.*between\.txt.* 2097152 ",
    r'(?s)Swapped 10 bytes.*Timeout \(0:00:05\).*deadlock\.py", line 14.*\[python-alarm\]',
    r"(?s)the checksum is (\d+)\n.*ranks: 3  rows: 83\+83\+84  checksum: (?!\1 )",
]

WHEN_ANSWERED = [
    r"(?s)the checksum is (\d+)\n.*"
    + "".join(
        rf"ranks: {rows.count('+') + 1}  rows: {rows.replace('+', '.')}  checksum: \1 .*"
        for rows in ("250", "125+125", "83+83+84", "62+63+62+63", "125+125")
    ),
    r"(?s)On 4 ranks, 0 of 62,500 spins differ.*On 2 ranks, 0 of",
    r"25,000 rows: the most ranks worth having is \d+",
]

MISTAKES = [
    ("13.1", " - small_bytes / bandwidth", "", "Subtract it"),
    ("13.1", "bandwidth, bandwidth", "bandwidth, 1 / bandwidth", "bytes a second"),
    ("13.4", "4 if", "2 if", "two half-sweeps"),
    ("13.4", " if ranks > 1 else 0", "", "lone rank"),
    ("13.4", "math.ceil(size / ranks)", "size / ranks", "Round its rows up"),
]

ALSO_RIGHT = [
    ("13.1", "small_seconds - small_bytes /", "large_seconds - large_bytes /"),
    ("13.4", "math.ceil(size / ranks)", "-(-size // ranks)"),
]
