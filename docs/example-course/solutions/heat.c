/* Heat spreads along a rod. Usage: heat CELLS STEPS HOT
 * The rod starts at 0 degrees. Its left end is held at HOT degrees, and its right end at 0. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

/* This rank owns u[1] to u[n]. Fill u[0] and u[n + 1] with the cells beside them.
 * left and right are the neighbouring ranks, or MPI_PROC_NULL at an end of the rod. */
void exchange(double *u, int n, int left, int right) {
    MPI_Sendrecv(&u[n], 1, MPI_DOUBLE, right, 0, &u[0], 1, MPI_DOUBLE, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&u[1], 1, MPI_DOUBLE, left, 1, &u[n + 1], 1, MPI_DOUBLE, right, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int cells = atoi(argv[1]), steps = atoi(argv[2]);
    int first = rank * cells / size, n = (rank + 1) * cells / size - first;
    double *u = calloc(n + 2, sizeof(double)), *next = calloc(n + 2, sizeof(double));
    double *rod = calloc(cells, sizeof(double));
    if (rank == 0) u[0] = atof(argv[3]);

    for (int step = 0; step < steps; step++) {
        exchange(u, n, rank > 0 ? rank - 1 : MPI_PROC_NULL,
                 rank < size - 1 ? rank + 1 : MPI_PROC_NULL);
        for (int i = 1; i <= n; i++) next[i] = (u[i - 1] + u[i] + u[i + 1]) / 3;
        for (int i = 1; i <= n; i++) u[i] = next[i];
    }

    for (int i = 1; i <= n; i++) rod[first + i - 1] = u[i];
    MPI_Allreduce(MPI_IN_PLACE, rod, cells, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; rank == 0 && i < cells; i++) printf("%.9e\n", rod[i]);
    MPI_Finalize();
    return 0;
}
