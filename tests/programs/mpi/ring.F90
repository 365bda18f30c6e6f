! Each rank sends 100 messages of 40 bytes to the next. -DF08 and -DF77 choose the other two bindings.
program ring
#if defined(F08)
  use mpi_f08
#elif !defined(F77)
  use mpi
#endif
  implicit none
#ifdef F77
  include 'mpif.h'
#endif
#ifdef F08
  type(MPI_Request) :: request
#else
  integer :: request
#endif
  integer :: rank, ranks, i, error, outgoing(10) = 0, incoming(20)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  do i = 1, 100
    call MPI_Irecv(incoming, 20, MPI_INTEGER, MPI_ANY_SOURCE, i, MPI_COMM_WORLD, request, error)
    call MPI_Send(outgoing, 10, MPI_INTEGER, mod(rank + 1, ranks), i, MPI_COMM_WORLD, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  end do
  call MPI_Finalize(error)
end program
