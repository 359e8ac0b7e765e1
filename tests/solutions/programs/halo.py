def swap_halos(comm, strip):
    above, below = (comm.rank - 1) % comm.size, (comm.rank + 1) % comm.size
    comm.Sendrecv(strip[1], dest=above, recvbuf=strip[-1], source=below)
    comm.Sendrecv(strip[-2], dest=below, recvbuf=strip[0], source=above)
