# No mpi.h is needed: abi.c holds what differs between MPI libraries, and the tests compare it with their headers.
PRELOAD_OBJECTS += $(call preload_objects,preload/mpi/*.c)
