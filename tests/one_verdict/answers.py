"""Right and wrong answers to the function exercises, all model-labelled.

Each entry has the arguments, the right answers and the wrong ones. An answer is an expression, or
the lines of a body if it has a `return`. Those to 06.1 are in mpi_answers.py.
"""

from tests.one_verdict import lesson_12, lesson_13

HIT = "x * x + y * y < 1"
SHARE = "start, count = split(samples, workers)[worker]\n"
STRIDE = "range(cuda.grid(1), len(xs), cuda.gridsize(1))"
INSIDE = "xs[i] * xs[i] + ys[i] * ys[i] < 1"
ADD = "cuda.atomic.add(total, 0, hits)"
FAILED = "[l.split('|')[0].split('_')[1] for l in lines if not l.endswith('|COMPLETED')]"
FOUND = "[d + '/' + name for d in path.split(':') if d + '/' + name in files]"
NONE = "'command not found'"


def kernel(indices=STRIDE, test=INSIDE, add=ADD, first="pass"):
    return (
        f"{first}\nhits = 0\nfor i in {indices}:\n    if {test}:\n        hits += 1\n{add}\nreturn"
    )


def chunks(starts="range(0, n, chunk)", size="min(chunk, n - done)", count=f"np.sum({HIT})"):
    loop = f"for done in {starts}:\n    x, y = draw({size})\n    hits += {count}"
    return f"hits = 0\n{loop}\nreturn hits"


def between(edge):
    return f"e = [{edge} for i in range(p + 1)]\nreturn [(a, b - a) for a, b in zip(e, e[1:])]"


ANSWERS = {
    **lesson_12.ANSWERS,
    **lesson_13.ANSWERS,
    "01.1": (
        "p",
        [
            "p.endswith('-' * 6)",
            "all(c == '-' for c in p[4:])",
            "np.all(np.array(list(p[4:])) == '-')",
            "int(p[4:].count('-') == 6)",
            "bool(re.fullmatch('-...-{6}', p))",
        ],
        [
            "p in ('-rw-------', '-r--------')",
            "p[5:] == '-----'",
            "p[3:] == '-------'",
            "p[4:9] == '-----'",
            "'r' not in p[4:] and 'w' not in p[4:]",
            "p.count('r') == 1",
            "p.count('-') >= 8",
            "p[4:7] == p[7:]",
            "p[4:7] == '---' or p[7:] == '---'",
            "p.startswith('-rw') and p.endswith('------')",
            "str(p[4:] == '------')",
        ],
    ),
    "02.1": (
        "s, c, t",
        ["s * c, s * c * t", "np.cumprod([s, c, t])[1:]", "(s * c * n for n in (1, t))"],
        [
            "s * c, s * c * 2",
            "2 * c, 2 * c * t",
            "s + c, (s + c) * t",
            "s * c, s * c + t",
            "s * c, s * c * min(t, 2)",
            "c * t, s * c * t",
            "{s * c, s * c * t}",
            "s * c * t",
        ],
    ),
    "02.3": (
        "lines",
        [
            "sum(int(l.split()[1].split('/')[1]) for l in lines)",
            "np.array([l.split()[-1].split('/') for l in lines], dtype=int)[:, 1].sum()",
            "sum(int(re.search(r'/(\\d+)/', l)[1]) for l in lines)",
            "n = 0\nwhile lines:\n    n += int(lines.pop().split('/')[1])\nreturn n",
            "sum(float(l.split('/')[-3]) for l in lines)",
        ],
        [
            "sum(int(l.split('/')[1][0]) for l in lines)",
            "sum(int(l.split('/')[1][:2]) for l in lines)",
            "sum(int(l[7]) for l in lines)",
            "sum({int(l.split('/')[1]) for l in lines})",
            "sum(int(l.split('/')[1]) for l in lines[1:])",
            "sum(int(l.split('/')[1]) for l in lines[:-1])",
            "max(int(l.split('/')[1]) for l in lines)",
            "sum(int(l.split('/')[1]) > 0 for l in lines)",
            "sum(int(l.split('/')[3]) - int(l.split()[1].split('/')[0]) for l in lines)",
            "sum(int(re.findall(r'\\d+', l)[2]) for l in lines)",
            "sum(int(l.split('/')[1]) for l in lines if l.startswith('cpu'))",
        ],
    ),
    "03.1": (
        "xs, ys",
        [
            f"4 * sum({HIT} for x, y in zip(xs, ys)) / len(xs)",
            "4 * np.mean(np.hypot(xs, ys) <= 1)",
            "4 * np.mean(np.float32(xs) ** 2 + np.float32(ys) ** 2 < 1, dtype=np.float32)",
            f"Fraction(4 * sum({HIT} for x, y in zip(xs, ys)), len(xs))",
            f"Decimal(4 * sum({HIT} for x, y in zip(xs, ys))) / len(xs)",
            "4 - 4 * sum(abs(complex(x, y)) > 1 for x, y in zip(xs, ys)) / len(xs)",
            "n, h = len(xs), 0\nwhile xs:\n    h += xs.pop() ** 2 + ys.pop() ** 2 < 1\n"
            "return 4 * h / n",
        ],
        [
            f"4 * sum({INSIDE} for i in range(1, len(xs))) / len(xs)",
            f"4 * sum({INSIDE} for i in range(len(xs) - 1)) / len(xs)",
            f"4 - 4 * sum(not {INSIDE} for i in range(1, len(xs))) / len(xs)",
            f"4 * sum({HIT} for x, y in zip(xs, ys)) / (len(xs) + 1)",
            f"4 * sum({HIT} for x, y in set(zip(xs, ys))) / len(xs)",
            f"4 * sum({HIT} for x, y in zip(xs, xs)) / len(xs)",
            "4 * np.mean([round(x * x + y * y, 4) < 1 for x, y in zip(xs, ys)])",
            "4 * np.mean(np.hypot(xs, ys) < 1.001)",
            "4 * np.mean(np.hypot(np.array(xs) - 0.5, np.array(ys) - 0.5) < 0.5)",
            "round(4 * np.mean(np.hypot(xs, ys) < 1), 5)",
            "math.pi",
        ],
    ),
    "03.2": (
        "e",
        [
            "(1.64 / e) ** 2",
            "round(1.64**2 / e**2)",
            "int(2.6896 / e / e) + 1",
            "np.ceil(np.square(1.64 / e))",
        ],
        [
            "math.ceil(1.64 / e) ** 2",
            "round((1.64 / e) ** 2) + 1",
            "round((1.64 / e) ** 2) - 1",
            "2.69 / e**2",
            "1.64 / e**2",
            "round((1.64 / e) ** 2, -1)",
        ],
    ),
    "03.4": (
        "x, y",
        [
            f"int(({HIT}).sum())",
            f"np.count_nonzero({HIT})",
            f"len(np.where({HIT})[0])",
            f"np.cumsum({HIT})[-1]",
            f"first = x[0]\nreturn np.sum({HIT})",
            "np.sum(np.linalg.norm(np.column_stack((x, y)), axis=1) < 1)",
            "a, b = np.stack((x, y)) ** 2\nreturn np.sum(a + b < 1)",
            "np.sum(sum(c * c for c in (x, y)) < 1)",
            "x *= x\ny *= y\nreturn np.sum(x + y < 1)",
        ],
        [
            "x, y = np.array(x), np.array(y)\nh = 0\nfor a, b in zip(x, y):\n"
            "    h += a * a + b * b < 1\nreturn h",
            "np.sum([a * a + b * b < 1 for a, b in np.column_stack((x, y)).tolist()])",
            "np.sum([a * a + b * b < 1 for a, b in zip(x.flat, y.flat)])",
            f"np.sum(np.vectorize(lambda x, y: {HIT})(x, y))",
            f"sum({HIT})",
            f"np.sum(({HIT})[1:])",
            f"np.sum(({HIT})[:-1])",
            f"np.where({HIT})[0].sum()",
            f"np.count_nonzero(np.where({HIT})[0])",
            f"np.unique({HIT}, return_counts=True)[1][1]",
            HIT,
        ],
    ),
    "04.1": (
        "env",
        [
            "int(env['SLURM_CPUS_PER_TASK']) if 'SLURM_CPUS_PER_TASK' in env else 1",
            "int(env.pop('SLURM_CPUS_PER_TASK', '1'))",
            "np.int64(env.get('SLURM_CPUS_PER_TASK', 1))",
        ],
        [
            "int(env.get('SLURM_CPUS_PER_TASK', os.environ.get('OMP_NUM_THREADS', 4)))",
            "int(env.get('SLURM_CPUS_PER_TASK', os.cpu_count()))",
            "int(env.get('SLURM_CPUS_PER_TASK', len(os.sched_getaffinity(0))))",
            "min(int(env.get('SLURM_CPUS_PER_TASK', 1)), os.cpu_count())",
            "int(os.getenv('SLURM_CPUS_PER_TASK', 1))",
            "int(env.get('SLURM_CPUS_PER_TASK', env.get('SLURM_CPUS_ON_NODE', 1)))",
            "int(env.get('SLURM_CPUS_PER_TASK', '1')[0])",
            "int(env['SLURM_CPUS_PER_TASK']) if env else 1",
            "max(1, int(env.get('SLURM_CPUS_PER_TASK', 1)) - 1)",
        ],
    ),
    "04.2": (
        "n, p",
        [
            between("n * i // p"),
            between("round(n * i / p)"),
            between("int(n * i / p)"),
            "((i * (n // p) + min(i, n % p), n // p + (i < n % p)) for i in range(p))",
            "e = np.linspace(0, n, p + 1).astype(int)\nreturn np.c_[e[:-1], np.diff(e)]",
            "[(c[0] if len(c) else 0, len(c)) for c in np.array_split(np.arange(n), p)]",
        ],
        [
            between("int(n / p * i)"),
            between("math.ceil(n / p * i)"),
            between("min(n, math.ceil(n / p) * i)"),
            between("n if i == p else n // p * i"),
            between("n * i // p + 1"),
            between("n * i / p"),
            "[(i * (n // p), n // p + (i < n % p)) for i in range(p)]",
            "[(i * (n // p) + min(i, n % p), n // p + (i <= n % p)) for i in range(p)]",
            "[(c[0], len(c)) for c in np.array_split(np.arange(n), p) if len(c)]",
        ],
    ),
    "04.3": (
        "worker, workers, samples, seed",
        [
            SHARE + "return count_hits(start + count, seed) - count_hits(start, seed)",
            SHARE + "return np.int64(count_hits(count, seed=seed, start=start))",
            "a, b = (samples * w // workers for w in (worker, worker + 1))\n"
            "return count_hits(b - a, seed, a)",
            # Its own split is uneven, which costs the points of 04.2 and no more.
            "q, r = divmod(samples, workers)\n"
            "return count_hits(q + (worker == workers - 1) * r, seed, worker * q)",
        ],
        [
            "t = count_hits(samples, seed)\nreturn t // workers + (worker < t % workers)",
            "count_hits(samples, seed) / workers",
            "0 if worker else count_hits(samples, seed)",
            "count_hits(samples // workers, seed, worker * (samples // workers))",
            SHARE + "return count_hits(count, seed, start + 1)",
            SHARE + "return count_hits(count, seed, worker * count)",
            SHARE + "return count_hits(count, seed, worker * (samples // workers))",
            SHARE + "return count_hits(count, 1, start)",
            SHARE + "return count_hits(count, start, seed)",
            "start, count = split(samples, workers)[worker - 1]\n"
            "return count_hits(count, seed, start)",
        ],
    ),
    "04.5": (
        "s, p",
        ["p / (s * p + 1 - s)", "np.reciprocal(s + (1 - s) / p)", "(s + (1 - s) / p) ** -1"],
        [
            "s + (1 - s) * p",
            "min(p, 1 / s)",
            "1 / (s + (1 - s) // p)",
            "1 / (s + 1 - s / p)",
            "1 / s / (1 + (1 - s) / s / p)",
            "round(1 / (s + (1 - s) / p), 4)",
        ],
    ),
    "05.2": (
        "n, t",
        ["(n + t - 1) // t", "(n - 1) // t + 1", "np.ceil(n / t)", "len(range(0, n, t))"],
        [
            "round(n / t)",
            "round(n / t + 0.5)",
            "int(n / t + 0.99)",
            "(n + t) // t",
            "(n + t - 2) // t",
            "(n + 1) // t + (n % t > 0)",
            "n // t + n % t",
            "n // t + (n % t > 1)",
        ],
    ),
    "05.3": (
        "xs, ys, total",
        [
            kernel(),
            kernel(add=f"if hits:\n    {ADD}"),
            kernel(add="add_up(total, hits)"),
            kernel(add="cuda.atomic.add(total, (total.shape[0] - 1,), hits)"),
            kernel(
                "range(cuda.grid(1) * n, min(xs.size, cuda.grid(1) * n + n))",
                first="n = -(-len(xs) // (cuda.blockDim.x * cuda.gridDim.x))",
            ),
        ],
        [
            kernel(add="cuda.atomic.add(total, 0, 0)\ntotal[0] += hits"),
            kernel(first="if cuda.grid(1) == 0:\n    total[0] = 0"),
            kernel(add="cuda.atomic.max(total, 0, hits)"),
            kernel(STRIDE.replace("len(xs)", "len(xs) - 1")),
            kernel(STRIDE.replace("grid(1),", "grid(1) + 1,")),
            kernel(STRIDE.replace("cuda.gridsize(1)", "8")),
            kernel("range(cuda.threadIdx.x, len(xs), cuda.blockDim.x)"),
            kernel(
                "range(cuda.grid(1) * n, cuda.grid(1) * n + n)",
                first="n = len(xs) // cuda.gridsize(1)",
            ),
            kernel(test="True"),
        ],
    ),
    "05.4": (
        "o, c, g",
        [
            "o * c * g / (g - c)",
            "int(o * c / (1 - c / g))",
            "math.ceil(o / (1 / c - 1 / g))",
            "np.linalg.solve([[1 / c - 1 / g]], [o])[0]",
        ],
        ["o / (1 / c + 1 / g)", "o * c * (1 + c / g)", "o * c * (g // (g - c))", "o * g"],
    ),
    "06.2": (
        "r, n",
        [
            "(r + n - 1) % n, (r + 1) % n",
            "np.mod([r - 1, r + 1], n)",
            "ring = range(n)\nreturn ring[r - 1], ring[r + 1 - n]",
            "map(lambda step: (r + step) % n, (-1, 1))",
        ],
        [
            "abs(r - 1) % n, (r + 1) % n",
            "max(r - 1, 0), min(r + 1, n - 1)",
            "(r - 1) % 4, (r + 1) % 4",
            "sorted([(r - 1) % n, (r + 1) % n])",
            "(n - 1, 1) if r == 0 else (r - 1, (r + 1) % n)",
            "r - 1 if r > 1 else n - 1, (r + 1) % n",
            "(r - 1) % n, r + 1 if r < n else 0",
        ],
    ),
    "06.3": (
        "one, many, n",
        ["one / (many * n)", "np.divide(one, many) / n", "Fraction(one) / Fraction(many) / n"],
        [
            "one // many / n",
            "min(1, one / many / n)",
            "one / many * n",
            "int(one) / many / n",
            "round(one / many, 3) / n",
            "round(one / many / n, 5)",
        ],
    ),
    "07.1": (
        "r, c, b",
        ["r * c * b / 1024**2", "np.prod([r, c, b]) / (1 << 20)", "math.ldexp(r * c * b, -20)"],
        [
            "r * c * b // 1024 / 1024",
            "r * c * b / 1024 / 1000",
            "r * c * b / 1.048e6",
            "round(r * c * b / 2**20, 4)",
            "max(1, r * c * b / 2**20)",
        ],
    ),
    "07.2": (
        "p",
        [
            "f'{-(-p * 6 // 5)}M'",
            "f'{math.ceil(p / 100 * 120)}M'",
            "f'{p + math.ceil(0.2 * p)}M'",
            "f'{np.ceil(p * 1.2):.0f}M'",
            "np.str_(str(math.ceil(p * 1.2)) + 'M')",
        ],
        [
            "f'{int(p * 1.2) + 1}M'",
            "f'{round(p * 1.2)}M'",
            "f'{round(p * 1.2 + 0.25)}M'",
            "f'{math.ceil(p * 1.2):,}M'",
            "f'{math.ceil(p / 0.8)}M'",
            "f'{np.ceil(p * 1.2)}M'",
            "f'{math.ceil(p * 1.2)} M'",
        ],
    ),
    "07.4": (
        "draw, n, chunk",
        [
            chunks(),
            chunks("range(0, n + 1, chunk)"),
            chunks(count="sum(a * a + b * b < 1 for a, b in zip(x, y))"),
            chunks(size="chunk", count=f"np.sum(({HIT})[: n - done])"),
            chunks("np.array_split(np.arange(n), math.ceil(n / chunk))", "len(done)"),
            "chunk = max(1, chunk // 2)\n" + chunks(),
        ],
        [
            chunks(size="chunk"),
            chunks("range(n // chunk)", "chunk"),
            chunks("range(0, n - 1, chunk)"),
            chunks("range(0, n, chunk)", "chunk if done + chunk < n else n % chunk"),
            chunks("range(round(n / chunk))", "min(chunk, n - done * chunk)"),
            chunks(count=f"np.sum(({HIT})[1:])"),
            chunks(count="np.sum(x + y < 1)"),
            chunks(count="round(len(x) * math.pi / 4)"),
            chunks("range(n)", "1"),
            "while True:\n    draw(chunk)\nreturn 0",
        ],
    ),
    "07.5": (
        "g, m, e",
        [
            "int((g * 1024 - m) / e)",
            "np.floor((g - m / 1024) / (e / 1024))",
            "n = 0\nwhile m + (n + 1) * e <= g * 1024:\n    n += 1\nreturn n",
        ],
        [
            "round((g * 1024 - m) / e)",
            "math.ceil((g * 1024 - m) / e) - 1",
            "g * 1024 // e - m // e",
            "max(1, (g * 1024 - m) // e)",
            "(g * 1024 - m + 1) // e",
            "(g - m // 1024) * 1024 // e",
        ],
    ),
    "08.3": (
        "lines",
        [
            f"','.join({FAILED})",
            f"','.join(set({FAILED}))",
            f"','.join(f'{{i}}-{{i}}' for i in {FAILED})",
            "','.join(re.findall(r'_(\\d+)\\|(?!COMPLETED)', ' '.join(lines)))",
        ],
        [
            f"','.join(i for i in {FAILED} if int(i))",
            f"','.join(i[-2:] for i in {FAILED})",
            f"''.join(i + ',' for i in {FAILED})",
            f"lines = lines[1:]\nreturn ','.join({FAILED})",
            f"lines = lines[:-1]\nreturn ','.join({FAILED})",
            f"','.join({FAILED}) or None",
            "','.join(re.findall(r'_(\\d+)\\|(?:FAILED|TIMEOUT|CANCELLED)', ' '.join(lines)))",
            "','.join(l[4:].split('|')[0] for l in lines if 'COMPLETED' not in l)",
            "for l in lines:\n    if 'COMPLETED' in l:\n        lines.remove(l)\n"
            "return ','.join(l.split('|')[0].split('_')[1] for l in lines)",
        ],
    ),
    "08.4": (
        "i, a, b",
        [
            "list(itertools.product(a, b))[i]",
            "r, c = np.unravel_index(i, (len(a), len(b)))\nreturn np.array([a[r], b[c]])",
            "a.reverse()\nreturn a[i % len(a)], b[i // len(a)]",
        ],
        [
            "a[i // len(a) % len(a)], b[i % len(b)]",
            "a[i // len(b)], b[i % len(a) % len(b)]",
            "a[i % 2], b[i // 2 % len(b)]",
            "a[round(i / len(b)) - 1], b[i % 2]",
            "a[i // max(len(a), len(b))], b[i % len(b)]",
            "list(itertools.product(a, b))[next(counter) % (len(a) * len(b))]",
        ],
    ),
    "09.1": (
        "name, path, files",
        [
            f"({FOUND} + [{NONE}])[0]",
            f"next((f for d in path.split(':') for f in files if f == f'{{d}}/{{name}}'), {NONE})",
            "for d in path.split(':'):\n    for f in files:\n"
            f"        if os.path.split(f) == (d, name):\n            return f\nreturn {NONE}",
        ],
        [
            f"min({FOUND}, default={NONE})",
            f"max({FOUND}, default={NONE})",
            f"min({FOUND}, key=len, default={NONE})",
            f"next((f for f in files if f in {FOUND}), {NONE})",
            f"path = path.partition(':')[2]\nreturn ({FOUND} + [{NONE}])[0]",
            f"path = path.rpartition(':')[0]\nreturn ({FOUND} + [{NONE}])[0]",
            *(
                f"next((f for d in path.split(':') for f in files if {test}), {NONE})"
                for test in (
                    "f.startswith(d) and f.endswith('/' + name) and '/old/' not in f",
                    "f.endswith(d + '/' + name)",
                    "os.path.dirname(f) == d and f.endswith(name)",
                    "f.startswith(d + '/' + name)",
                )
            ),
        ],
    ),
    "10.2": (
        "mb, n, slow, fast",
        [
            "mb * ((n - 1) / slow - n / fast)",
            "np.float64(n * mb / slow - mb / slow - n * mb / fast)",
        ],
        [
            "abs(mb * ((n - 1) / slow - n / fast))",
            "round(mb * ((n - 1) / slow - n / fast), 3)",
            "(n - 1) * mb * (1 / slow - 1 / fast)",
            "(n - 1) * (mb // slow) - n * (mb // fast)",
            "mb * ((n - 2) / slow - n / fast)",
        ],
    ),
    "11.1": (
        "o, k, n, t",
        [
            "k * {'--gpus': 1, '--gpus-per-task': n * t}.get(o, n)",
            "np.prod([k, n, t][: 1 if o == '--gpus' else 3 if 'task' in o else 2])",
        ],
        [
            "k if '--gpus' in o else k * n",
            "k * {'--gpus': 1, '--gpus-per-task': n + t}.get(o, n)",
            "k * {'--gpus': 1, '--gpus-per-task': n * t}.get(o, t)",
            "{'--gpus': k // n * n, '--gpus-per-task': k * n * t}.get(o, k * n)",
        ],
    ),
    "11.2": (
        "r, g",
        [
            "divmod(r, g)",
            "np.divmod(r, g)",
            "int(r / g), r - g * (r // g)",
            "yield from divmod(r, g)",
        ],
        [
            "round(r / g), r % g",
            "math.ceil(r / g), r % g",
            "r >> 2, r & 3",
            "r // g, r & (g - 1)",
            "int(r >= g), r % g",
            "max(r - 1, 0) // g, r % g",
        ],
    ),
    "11.3": (
        "g, c",
        [
            "np.dot(g, c) / np.sum(c)",
            "np.mean(np.repeat(g, c))",
            "math.fsum(a * n / sum(c) for a, n in zip(g, c))",
            "for i, n in enumerate(c):\n    g[i] *= n\nreturn sum(g) / sum(c)",
        ],
        [
            "abs(np.dot(g, c) / np.sum(c))",
            "sum(a * c[g.index(a)] for a in g) / sum(c)",
            "sum(n * a for n, a in dict(zip(c, g)).items()) / sum(c)",
            "np.dot(sorted(g), sorted(c)) / sum(c)",
            "np.dot(g, c) // sum(c)",
            "round(np.dot(g, c) / sum(c), 5)",
        ],
    ),
}

# For the exercises that are a dict of choices: the model's choice, and what is written instead.
RIGHT_CHOICES = [
    ("01.4", "VPN", " vpn"),
    ("03.5", "shared memory", "Shared  Memory"),
    ("09.5", "ssh -X", "SSH  -X"),
    ("10.1", "scratch", "SCRATCH\n"),
]
WRONG_CHOICES = [
    ("01.4", "-X", "-x"),
    ("01.4", "-K", "-k"),
    ("01.4", "-J", ["-J", "VPN"]),
    ("03.5", "GPU", "GPU or shared memory"),
    ("09.5", "ssh -X", "ssh -x"),
    ("09.5", "module use", "module"),
    ("10.1", "archive", None),
]
