! A program as it is after MPICH's or Open MPI's mpif.h has been included, on two ranks.
module constants
#ifdef MPICH
  integer, parameter :: world = int(z'44000000'), ints = int(z'4c00041b'), no_request = int(z'2c000000')
  integer, parameter :: any_source = -2, status_size = 5, source_at = 3, tag_ub = int(z'64400002')
  integer :: bottom, in_place, no_status(5)
  common /mpipriv1/ bottom, in_place, no_status
#else
  integer, parameter :: world = 0, ints = 7, no_request = 0
  integer, parameter :: any_source = -1, status_size = 6, source_at = 1, tag_ub = 0
  integer :: in_place, no_status(6)
  common /mpi_fortran_in_place/ in_place
  common /mpi_fortran_status_ignore/ no_status
#endif
  integer :: blamed = -1
contains
  subroutine add(from, into, len, datatype)
    integer :: len, from(len), into(len), datatype
    if (datatype /= ints) error stop 'the operation got no Fortran handle'
    into = into + from
  end subroutine
  subroutine note(comm, code)
    integer :: comm, code
    blamed = comm
  end subroutine
end module

program legacy
  use constants
  implicit none
  integer :: error, rank, total, op, handler, got, requests(2), statuses(status_size, 2)
  integer(8) :: limit
  logical :: is_set
  call mpi_init(error)
  call mpi_comm_rank(world, rank, error)
  call mpi_irecv(got, 1, ints, any_source, 3, world, requests(1), error)
  call mpi_isend(rank, 1, ints, 1 - rank, 3, world, requests(2), error)
  call mpi_waitall(2, requests, statuses, error)
  if (got /= 1 - rank .or. statuses(source_at, 1) /= got .or. any(requests /= no_request)) error stop 'exchange'
  no_status = 77
  call mpi_sendrecv_replace(got, 1, ints, 1 - rank, 4, 1 - rank, 4, world, no_status, error)
  if (any(no_status /= 77)) error stop 'an ignored status was written'

  total = rank + 10
  call mpi_op_create(add, .true., op, error)
  call mpi_allreduce(in_place, total, 1, ints, op, world, error)
  if (total /= 21) error stop 'reduction'
  call mpi_comm_get_attr(world, tag_ub, limit, is_set, error)
  if (.not. is_set .or. limit < 32767 .or. limit > huge(0)) error stop 'attribute'
  call mpi_comm_create_errhandler(note, handler, error)
  call mpi_comm_set_errhandler(world, handler, error)
  call mpi_barrier(world, error)
  call mpi_isend(rank, 1, ints, 2, 3, world, requests(1), error)
  if (error /= 6 .or. blamed /= world) error stop 'error handler'
  call mpi_finalize(error)
end program
