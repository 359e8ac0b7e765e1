from tests.expected import rungs

PROMISES = [
    r"srun:\n(I am rank \d of 4, on cpu\d\n){4}3\. With mpirun:\n(I am rank \d of 4.*\n){4}",
    r"switched off:\n(I am rank 0 of 1.*\n){4}",
    r"4 ranks counted {hits} hits",
    r"2 ranks with 3 threads each counted {hits} hits",
    *rungs("20,000,000", "my 4 ranks", "labkit mpi, 4 workers", "labkit numba"),
]

MISTAKES = [
    (
        "06.1",
        "    limit = comm",
        "    if comm.rank == 0:\n        limit = comm",
        "Rank 1 stopped with `TypeError",
    ),
    ("06.1", "return comm.reduce(mine, root=0)", "return mine", "own count"),
    ("06.1", "    return comm", "    if comm.rank == 0:\n        return comm", "wait for ever"),
    ("06.1", "mine, root=0", "mine, op=MPI.SUM", "adds without it"),
    ("06.1", "comm.reduce(mine, root=0)", "comm.recv(source=1)", "wait in `recv(source=1)`"),
    ("06.2", "(rank - 1) % size", "rank - 1", "ring must close"),
    ("06.3", " / ranks", "", "That is the speed-up"),
    (
        "06.3",
        "seconds_with_one / seconds_with_many / ranks",
        "round(seconds_with_one / seconds_with_many / ranks, 2)",
        "Do not round",
    ),
    ("06.4", "srun", "seq 4 | xargs -I{} srun -n1 -N1", "after another"),
    ("06.4", "srun --cpus-per-task=2 ", "", "started once"),
    ("06.4", "--ntasks-per-node", "--ntasks", "2 tasks in all"),
    ("06.4", "srun ", "srun -n 2 ", "started twice"),
    ("06.4", "--ntasks-per-node=2", "--ntasks=4", "unevenly"),
    ("06.4", "srun ", "srun mpirun ", "never started"),
    ("06.4", "srun ", "srun --mpi=none ", "0 of 1"),
]

ALSO_RIGHT = [
    ("06.1", "comm.reduce(mine, root=0)", "comm.allreduce(mine)"),
    ("06.2", "(rank - 1) % size", "rank - 1 if rank else size - 1"),
    ("06.3", "seconds_with_many / ranks", "(ranks * seconds_with_many)"),
    ("06.4", "srun --cpus-per-task=2", 'mpirun -n "$SLURM_NTASKS"'),
]
