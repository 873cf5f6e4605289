! The module mpi_f08, and above all array sections with gaps. It needs two ranks.
program sections
  use mpi_f08
  implicit none
  integer, asynchronous :: a(6, 5, 4), b(6, 5, 4), wanted(6, 5, 4), flat(18), exposed(3)
  integer :: rank, total, count, at, round, code
  type(MPI_Request) :: requests(2)
  type(MPI_Status) :: statuses(2)
  type(MPI_Datatype) :: pair
  type(MPI_Win) :: window
  type point
    integer :: x, y
  end type
  type(point), asynchronous :: points(3)

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  total = rank + 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 1_MPI_COUNT_KIND, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  if (total /= 3 .or. .not. MPI_SUBARRAYS_SUPPORTED) stop 1
  a = reshape([(at, at=1, size(a))], shape(a))

  ! Each count ends at another place in the section, which runs backwards in one dimension.
  do count = 0, 18
    b = -1
    call MPI_Irecv(b(2:6:2, 5:1:-2, 2:3), count, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(1))
    call MPI_Isend(a(1:5:2, 1:3, 1:4:3), count, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(2))
    call MPI_Waitall(2, requests, statuses)
    call MPI_Get_count(statuses(1), MPI_INTEGER, total)
    flat = reshape(a(1:5:2, 1:3, 1:4:3), [18])
    flat(count + 1:) = -1
    wanted = -1
    wanted(2:6:2, 5:1:-2, 2:3) = reshape(flat, [3, 3, 2])
    if (any(b /= wanted) .or. total /= count .or. statuses(1)%MPI_SOURCE /= 1 - rank) stop 2
  end do

  ! No datatype can describe these, so they are copied.
  b = 0
  call MPI_Iallreduce(a(1, :, 1), b(2, :, 2), 5, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(1))
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
  if (any(b(2, :, 2) /= 2 * a(1, :, 1)) .or. sum(b) /= 2 * sum(a(1, :, 1))) stop 3
  call MPI_Type_vector(2, 1, 2, MPI_INTEGER, pair)
  call MPI_Type_commit(pair)
  call MPI_Recv_init(b(1, 1:3, 1), 1, pair, 1 - rank, 0, MPI_COMM_WORLD, requests(1))
  call MPI_Send_init(a(1, 1:3, 1), 1, pair, 1 - rank, 0, MPI_COMM_WORLD, requests(2))
  do round = 1, 2
    a(1, 1:3, 1) = [1, 2, 3] * round
    b(1, 1:3, 1) = -round
    call MPI_Startall(2, requests)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    if (any(b(1, 1:3, 1) /= [1, -1, 3] * round)) stop 4
  end do
  call MPI_Request_free(requests(1))
  if (requests(1) /= MPI_REQUEST_NULL) stop 5

  ! A copy brings back only what was received.
  b(1, 1:3, 1) = 0
  call MPI_Irecv(b(1, 1:3, 1), 1, pair, 1 - rank, 0, MPI_COMM_WORLD, requests(1))
  b(1, 2, 1) = 9
  call MPI_Send([1, 3], 2, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
  if (any(b(1, 1:3, 1) /= [1, 9, 3])) stop 7

  points = point(0, 0)
  call MPI_Irecv(points%y, 3, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(1))
  call MPI_Barrier(MPI_COMM_WORLD)
  call MPI_Send([1, 2, 3], 3, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
  if (any(points%y /= [1, 2, 3]) .or. any(points%x /= 0)) stop 8

  exposed = 1
  call MPI_Win_create(exposed, 12_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window)
  call MPI_Win_fence(assert=0, win=window)
  call MPI_Accumulate(a(1, 1:3, 1), 3, MPI_INTEGER, 1 - rank, 0_MPI_ADDRESS_KIND, 3, MPI_INTEGER, MPI_SUM, window)
  call MPI_Put(a(1, 1:3, 1), 0, MPI_INTEGER, 1 - rank, 0_MPI_ADDRESS_KIND, 0, MPI_INTEGER, window)
  call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
  call MPI_Recv(b(1, 1:3, 1), 4, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, code)
  if (code /= MPI_ERR_COUNT) stop 9
  call MPI_Get(b(1, 1:3, 1), 1, pair, 1 - rank, 0_MPI_ADDRESS_KIND, 2, MPI_INTEGER, window, code)
  call MPI_Win_fence(0, window)
  if (any(exposed /= [3, 5, 7]) .or. code /= MPI_ERR_BUFFER) stop 6
  call MPI_Win_free(window)
  call MPI_Finalize()
end program
