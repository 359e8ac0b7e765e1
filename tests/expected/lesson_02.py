PROMISES = [
    r"nap +PENDING.*BeginTime",
    r"nap +RUNNING",
    r"Partition normal \(the default\): 2 nodes, with 5 CPUs free",
    r"nap: PENDING Its earliest start time",
    r"time +: 00:01:00",
    r"1 +512M +PENDING",
]

# On the strict site, these parts of the promises read differently.
ON_THE_STRICT_SITE = {r"normal \(the default\)": "batch", "1 +512M": "1 +0"}

MISTAKES = [
    ("02.1", "sockets * cores_per_socket", "cores_per_socket", "Each socket"),
    ("02.2", "--gres=gpu:1 ", "", "no GPU by itself"),
    ("02.2", "--pty bash", "bash --pty", "before it"),
    ("02.2", "--cpus-per-task", "--ntasks", "one task"),
    ("02.2", "--time=30", "--time=0:30", "30 minutes"),
    ("02.2", "--mem=1G", "--mem=1", "no unit"),
    ("02.2", " --pty", "\n--pty", "one line"),
    ("02.3", "[1]", "[3]", "the total"),
]

ALSO_RIGHT = [
    ("02.1", "cores, cores * threads_per_core", "[cores, threads_per_core * cores]"),
    ("02.2", "--partition=gpu --gres=gpu:1 --cpus-per-task=2", "-p gpu -G1 \\\n -c 2"),
    ("02.3", 'line.split("/")[1]', 'line.split()[1].split("/")[-3]'),
]
