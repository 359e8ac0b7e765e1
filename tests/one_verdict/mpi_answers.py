"""Answers to exercise 06.1, in many of mpi4py's styles. The labels are real MPI's verdicts.

Each is the body of `count_below(comm, numbers, limit)`.
"""

SET_UP = """
import numpy as np
from mpi4py import MPI
world, shared = MPI.COMM_WORLD, []
def one(value=0, dtype="i8"):
    return np.array([value or 0], dtype=dtype)
"""
BCAST = "limit = comm.bcast(limit, root=0)\n"
COUNT = "mine = sum(n < limit for n in numbers)\n"
REDUCE = "return comm.reduce(mine)"
OTHERS = "range(1, comm.size)"

# Ways to tell every rank the limit
RIGHT_SPREAD = [
    BCAST,
    "comm = MPI.COMM_WORLD\n" + BCAST,
    "comm = world\n" + BCAST,
    "from mpi4py import MPI as M\nlimit = M.COMM_WORLD.bcast(limit)\n",
    "comm.Barrier()\nlimit = comm.allgather(limit)[0]\ncomm.barrier()\n",
    "limit = comm.scatter([limit] * comm.Get_size())\n",
    "limit = comm.allreduce(limit or 0)\n",
    "limit = comm.allreduce(-999 if limit is None else limit, MPI.MAX)\n",
    "b = one(limit)\ncomm.Bcast(b, root=0)\nlimit = b[0]\n",
    "b = one(limit, 'i4')\ncomm.Bcast([b, MPI.INT])\nlimit = b[0]\n",
    "b = one(limit, 'f8')\ncomm.Bcast([b, 1, MPI.DOUBLE])\nlimit = b[0]\n",
    "b = np.array(limit or 0)\ncomm.Bcast(b)\nlimit = b\n",
    "b = one()\ncomm.Scatter(np.full(comm.size, limit or 0), b)\nlimit = b[0]\n",
    "if comm.rank:\n    limit = comm.recv(source=0)\nelse:\n"
    f"    [comm.send(limit, r) for r in {OTHERS}]\n",
    "for _ in range(comm.size):\n    got = comm.sendrecv(limit, (comm.rank + 1) % comm.size)\n"
    "    limit = got if limit is None else limit\n",
    "got = comm.recv(source=comm.rank - 1 if comm.rank else MPI.PROC_NULL)\n"
    "limit = got if comm.rank else limit\n"
    "comm.send(limit, comm.rank + 1 if comm.rank + 1 < comm.size else MPI.PROC_NULL)\n",
]
WRONG_SPREAD = [
    "limit = comm.scatter([limit])\n",
    "limit = comm.allreduce(limit or -1, MPI.MAX)\n",
    "comm.bcast(limit, root=0)\n",
    "limit = comm.bcast(limit, root=1)\n",
    "limit = comm.bcast(limit, root=comm.rank)\n",
    "limit = comm.bcast(limit) if comm.rank == 0 else comm.bcast()\n",
    "limit = comm.bcast(limit if limit else None)\n",
    "if comm.rank:\n    " + BCAST,
    "limit = comm.Bcast(limit)\n",
    "limit = comm.broadcast(limit)\n",
    "if comm.rank == 0:\n    shared[:] = [limit]\ncomm.barrier()\nlimit = shared[0]\n",
    "global kept\nif comm.rank == 0:\n    kept = limit\ncomm.barrier()\nlimit = kept\n",
    "b = np.array([limit])\ncomm.Bcast(b)\nlimit = b[0]\n",
    "b = np.zeros(1) if comm.rank else one(limit)\ncomm.Bcast(b)\nlimit = b[0]\n",
    "b = one(limit)\nlimit = comm.Bcast(b)\n",
    "if comm.rank:\n    limit = comm.recv(source=0)\nelif comm.size > 1:\n"
    "    comm.send(limit, 1)\n",
]


def to_rank_0(send, receive):
    return f"if comm.rank:\n    {send}\n    return None\n{receive}"


# Ways to add the ranks' counts up
RIGHT_COLLECT = [
    "return comm.reduce(mine, op=MPI.SUM)",
    "return comm.allreduce(mine, MPI.SUM)",
    "return comm.reduce(mine, op=lambda a, b: a + b)",
    "return comm.reduce(mine, op=np.add)",
    "return comm.reduce(mine, MPI.SUM, 0)",
    "return len(comm.reduce([n for n in numbers if n < limit]) or [])",
    "return comm.reduce(np.sum(np.array(numbers) < limit))",
    "return comm.bcast(comm.scan(mine), root=comm.size - 1)",
    "return sum(comm.gather(mine) or [])",
    "return sum(comm.allgather(mine))",
    "t = one()\ncomm.Reduce(one(mine), t)\nreturn t[0]",
    "t = one()\ncomm.Reduce(np.int64(mine), t, op=MPI.SUM, root=0)\nreturn t[0]",
    "t = None if comm.rank else one()\ncomm.Reduce(one(mine), t)\nreturn comm.rank or t[0]",
    "t = one(0, 'i4')\ncomm.Reduce([one(mine, 'i4'), MPI.INT], [t, MPI.INT])\nreturn t[0]",
    "t = one(mine)\ncomm.Reduce(t if comm.rank else MPI.IN_PLACE, t)\nreturn t[0]",
    "t = one(mine)\ncomm.Allreduce(MPI.IN_PLACE, t)\nreturn t.item()",
    "t = np.empty(())\ncomm.Allreduce(np.array(float(mine)), t, MPI.SUM)\nreturn t",
    "t = np.zeros(comm.size, 'i8')\ncomm.Gather(one(mine), t)\nreturn t.sum()",
    "t = np.zeros(comm.size, 'i8')\ncomm.Allgather(one(mine), t)\nreturn t.sum()",
    "t = np.full(comm.size, mine)\ncomm.Allgather(MPI.IN_PLACE, t)\nreturn t.sum()",
    to_rank_0(
        "comm.send(mine, dest=0)", f"return mine + sum(comm.recv(source=r) for r in {OTHERS})"
    ),
    to_rank_0("comm.ssend(mine, 0, 7)", f"return mine + sum(comm.recv() for r in {OTHERS})"),
    to_rank_0(
        "comm.send(None, 0, tag=mine)",
        f"s = MPI.Status()\nfor r in {OTHERS}:\n"
        "    comm.recv(source=MPI.ANY_SOURCE, tag=MPI.ANY_TAG, status=s)\n"
        "    mine += s.Get_tag()\nreturn mine",
    ),
    to_rank_0(
        "comm.isend(mine, dest=0).wait()",
        f"return mine + sum(MPI.Request.waitall([comm.irecv(source=r) for r in {OTHERS}]))",
    ),
    to_rank_0(
        "comm.isend(mine, dest=0).Wait()",
        f"for r in [comm.irecv() for _ in {OTHERS}]:\n    while not (got := r.test())[0]:\n"
        "        pass\n    mine += got[1]\nreturn mine",
    ),
    to_rank_0(
        "comm.Send(one(mine), dest=0)",
        f"t = np.full(comm.size, mine)\nfor r in {OTHERS}:\n    comm.Recv(t[r : r + 1], r)\n"
        "return t.sum()",
    ),
    to_rank_0(
        "comm.Isend(one(mine), 0).Wait()",
        "t = np.full(comm.size, mine)\n"
        f"MPI.Request.Waitall([comm.Irecv(t[r : r + 1], r) for r in {OTHERS}])\nreturn t.sum()",
    ),
    f"total, t = mine, one(mine)\nfor _ in {OTHERS}:\n"
    "    comm.Sendrecv(t.copy(), (comm.rank + 1) % comm.size, recvbuf=t)\n"
    "    total += t[0]\nreturn total",
]
WRONG_COLLECT = [
    "return comm.reduce(mine, op=MPI.MAX)",
    "return comm.reduce(mine, op=MPI.MIN)",
    "return comm.reduce(mine, op=MPI.PROD)",
    "return comm.reduce(mine, op=MPI.LOR)",
    "return comm.reduce(mine, op=MPI.BOR)",
    "return comm.allreduce(mine, MPI.MAX)",
    "return comm.allreduce(mine, max)",
    "return comm.allreduce(mine, sum)",
    "return comm.allreduce(mine, None)",
    "return comm.reduce(mine, op='sum')",
    "return comm.reduce(mine, 0)",
    "return comm.reduce(mine, root=comm.size - 1)",
    "return comm.reduce(mine, root=comm.size)",
    "return int(comm.reduce(mine))",
    "return comm.reduce(len({n for n in numbers if n < limit}))",
    "comm.reduce(mine)\nreturn mine",
    "if comm.rank == 0:\n    " + REDUCE,
    "if mine:\n    " + REDUCE,
    "return comm.scan(mine)",
    "return sum(comm.gather(mine))",
    "return comm.gather(mine)",
    "return comm.Reduce(mine, None)",
    "t = one()\ncomm.Reduce(one(mine), t)\nreturn t",
    "t = one()\ncomm.Reduce(one(mine), t, op=MPI.MAX)\nreturn t[0]",
    "t = one()\ncomm.Reduce(one(mine), t, op=np.add)\nreturn t[0]",
    "t = np.zeros(1)\ncomm.Reduce(one(mine), t)\nreturn t[0]",
    "t = np.zeros(2, 'i8')\ncomm.Reduce(one(mine), t)\nreturn t[0]",
    "t = one(0, 'i1')\ncomm.Reduce(np.array([mine]).astype('i1'), t)\nreturn t[0]",
    "t = one(mine)\ncomm.Reduce(t, t)\nreturn t[0]",
    "t = one()\nreturn comm.Allreduce(one(mine), t)",
    "t = np.zeros(comm.size)\ncomm.Gather(one(mine), t)\nreturn t.sum()",
    "t = one()\ncomm.Gather(one(mine), t)\nreturn t.sum()",
    to_rank_0(
        "comm.send(mine, 0, tag=1)", f"return mine + sum(comm.recv(tag=2) for r in {OTHERS})"
    ),
    to_rank_0("comm.send(mine, 0)", f"return mine + sum(comm.recv(r) for r in {OTHERS})"),
    to_rank_0("comm.send(mine, 0)", "return sum(comm.recv(source=r) for r in range(comm.size))"),
    to_rank_0(
        "comm.Send(one(mine), dest=0)",
        f"t = one(0, 'i4')\nfor r in {OTHERS}:\n    comm.Recv(t, r)\n    mine += t[0]\nreturn mine",
    ),
    "comm.ssend(mine, (comm.rank + 1) % comm.size)\nreturn mine + comm.recv()",
]


def bodies(spread, collect):
    return [way + COUNT + REDUCE for way in spread] + [BCAST + COUNT + way for way in collect]


RIGHT = bodies(RIGHT_SPREAD, RIGHT_COLLECT)
BODIES = RIGHT + bodies(WRONG_SPREAD, WRONG_COLLECT)
