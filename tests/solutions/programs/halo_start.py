UP, DOWN = 1, 2


def start_swap(comm, strip):
    above, below = (comm.rank - 1) % comm.size, (comm.rank + 1) % comm.size
    return [
        comm.Irecv(strip[0], source=above, tag=DOWN),
        comm.Irecv(strip[-1], source=below, tag=UP),
        comm.Isend(strip[1], dest=above, tag=UP),
        comm.Isend(strip[-2], dest=below, tag=DOWN),
    ]
