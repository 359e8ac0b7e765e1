"""Usage: srun python scan.py SIZE SWEEPS SEED COUNT"""

import sys

import numpy as np
from mpi4py import MPI
from scan_model import simulate

comm = MPI.COMM_WORLD
size, sweeps, seed, count = map(int, sys.argv[1:])
temperatures = np.linspace(1.6, 3.0, count)

mine = temperatures[comm.rank :: comm.size]
rows = [(temperature, *simulate(size, sweeps, temperature, seed)) for temperature in mine]
everyone = comm.gather(rows, root=0)

if comm.rank == 0:
    print("temperature energy magnetisation")
    for temperature, energy, magnetisation in sorted(row for rows in everyone for row in rows):
        print(f"{temperature:.3f} {energy:.5f} {magnetisation:.5f}")
