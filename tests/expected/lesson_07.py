import shutil

PROMISES = [
    r"\d{6} +\d+ python pi_at_once\.py" if shutil.which("ps") else "execve.*: ps: No such file",
    r"3 arrays = 229 MiB",
    r"\d+\.batch +2\d{5}K",
    r"the highest of \d+ readings is 2\d\d MiB",
    r"greedy +PENDING.*\(Resources\)",
    r"(?s)Exceeded job memory limit.*\[out-of-memory\]",
    r"Memory \[#+\.+\] \d\d%: 2\d\d MiB of 400 MiB",
    r"Use --mem=350M\. One more run has confirmed it",
    r"batch +COMPLETED.*2\d\d\.\d+M",
    r"Invalid --mem specification",
    r"mutually exclusive",
]

MISTAKES = [
    ("07.1", "2**20", "10**6", "That is MB"),
    ("07.2", "math.ceil(1.2 * peak_mib)", "peak_mib * 1.2", "refuses a fraction"),
    ("07.3", "2560M", "2500M", "1024 MiB"),
    ("07.3", "2560M", "2.5G", "would refuse"),
    ("07.3", "END,FAIL", "END", "ends and when it fails"),
    ("07.4", "min(chunk, samples - done)", "chunk", "last chunk"),
    ("07.4", "min(chunk, samples - done)", "samples", "more than a chunk"),
    ("07.4", "hits +=", "hits =", "Add up"),
    ("07.5", "//", "/", "whole examples"),
]

ALSO_RIGHT = [
    ("07.1", "2**20", "1024 / 1024"),
    ("07.2", "1.2 * peak_mib", "peak_mib + peak_mib / 5"),
    ("07.3", "--mem=2560M", "--mem-per-cpu=640M"),
    ("07.4", "np.sum(x * x + y * y < 1)", "np.count_nonzero(np.hypot(x, y) < 1)"),
    ("07.5", "(gpu_gib * 1024 - model_mib) //", "math.floor(gpu_gib * 2**10 - model_mib) //"),
]
