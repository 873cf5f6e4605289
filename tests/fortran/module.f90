! The module mpi: markers, keywords, callbacks, and attributes that C sees. It needs two ranks.
program module
  use mpi
  implicit none
  integer :: ierr, rank, total, op, key, bytes, data(2), info
  integer, allocatable :: no_types(:)
  integer(MPI_ADDRESS_KIND) :: value
  integer(MPI_ADDRESS_KIND), external :: read_and_replace
  external :: multiply
  logical :: flag
  character(8) :: text

  call MPI_Init(ierr)
  call MPI_Comm_rank(comm=MPI_COMM_WORLD, rank=rank, ierror=ierr)
  total = rank + 2
  call MPI_Op_create(multiply, .true., op, ierr)
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, op, MPI_COMM_WORLD, ierr)
  if (total /= 6) stop 1

  data = [10, 20] + rank
  call MPI_Alltoallw(MPI_IN_PLACE, [0], [0], no_types, data, [1, 1], [0, 4], [MPI_INTEGER, MPI_INTEGER], &
                     MPI_COMM_WORLD, ierr)
  if (any(data /= [0, 1] + 10 * (rank + 1))) stop 2
  data = MPI_REQUEST_NULL
  call MPI_Waitall(2, array_of_requests=data, array_of_statuses=MPI_STATUSES_IGNORE, ierror=ierr)

  call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, key, 0_MPI_ADDRESS_KIND, ierr)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 2_MPI_ADDRESS_KIND**40, ierr)
  if (read_and_replace(MPI_COMM_WORLD, key) /= 2_MPI_ADDRESS_KIND**40) stop 3
  call MPI_Comm_get_attr(MPI_COMM_WORLD, key, value, flag, ierr)
  if (.not. flag .or. value /= 17) stop 4

  call MPI_Info_create(info, ierr)
  call MPI_Info_set(info, ' key ', ' a value ', ierr)
  bytes = 3
  call MPI_Info_get_string(info, 'key', bytes, text, flag, ierr)
  if (text /= 'a v' .or. bytes /= 7) stop 5
  call MPI_Sizeof([(0d0, 0d0)], bytes, ierr)
  if (bytes /= 16) stop 6
  call MPI_Finalize(ierr)
end program

subroutine multiply(from, into, count, datatype)
  use mpi
  integer :: count, datatype, from(count), into(count)
  if (datatype == MPI_INTEGER) into = from * into
end subroutine
