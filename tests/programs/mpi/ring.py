"""Each rank sends 100 messages of 40 bytes to the next, through an MPI that is loaded privately."""
import pickle

from mpi4py import MPI

world = MPI.COMM_WORLD
following = (world.rank + 1) % world.size
text = "x" * (40 - len(pickle.dumps("xx", MPI.pickle.PROTOCOL)) + 2)
for tag in range(50):
    world.Sendrecv(bytearray(40), following, tag, bytearray(40))
    request = world.isend(text, following, tag)
    assert world.recv(tag=tag) == text  # a matched probe
    request.wait()
