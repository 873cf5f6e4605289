C     mpif.h in the fixed form: markers, statuses, strings, and the
C     calls of MPI 1. It needs two ranks.
      program legacy
      implicit none
      include 'mpif.h'
      integer ierr, rank, total, key, value, comm, index, length
      integer requests(2), status(MPI_STATUS_SIZE), pair, extent
      double precision x
      logical flag
      character*20 name
      call mpi_init(ierr)
      call mpi_comm_rank(MPI_COMM_WORLD, rank, ierr)
      total = rank + 1
      call mpi_allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM,
     &                   MPI_COMM_WORLD, ierr)
      if (total .ne. 3) stop 1
      x = rank
      call mpi_allreduce(MPI_IN_PLACE, x, 1, MPI_DOUBLE_PRECISION,
     &                   MPI_MAX, MPI_COMM_WORLD, ierr)
      if (x .ne. 1 .or. mpi_wtick() .le. 0) stop 2

      requests(1) = MPI_REQUEST_NULL
      call mpi_irecv(value, 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG,
     &               MPI_COMM_WORLD, requests(2), ierr)
      call mpi_send(rank, 1, MPI_INTEGER, 1 - rank, 7, MPI_COMM_WORLD,
     &              ierr)
      call mpi_waitany(2, requests, index, status, ierr)
      if (index .ne. 2 .or. requests(2) .ne. MPI_REQUEST_NULL) stop 3
      if (status(MPI_SOURCE) .ne. value) stop 4
      if (status(MPI_TAG) .ne. 7) stop 5

      call mpi_keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN, key, 0,
     &                       ierr)
      call mpi_attr_put(MPI_COMM_WORLD, key, -5, ierr)
      call mpi_comm_dup(MPI_COMM_WORLD, comm, ierr)
      call mpi_attr_get(comm, key, value, flag, ierr)
      if (.not. flag .or. value .ne. -5) stop 6
      call mpi_attr_get(comm, MPI_TAG_UB, value, flag, ierr)
      if (value .ne. huge(value)) stop 7

      call mpi_comm_set_name(comm, ' a b  ', ierr)
      name = repeat('x', 20)
      call mpi_comm_get_name(comm, name, length, ierr)
      if (name .ne. ' a b' .or. length .ne. 4) stop 8

      call mpi_type_hvector(2, 1, 12, MPI_INTEGER, pair, ierr)
      call mpi_type_extent(pair, extent, ierr)
      if (extent .ne. 16) stop 9
      call mpi_finalize(ierr)
      end
