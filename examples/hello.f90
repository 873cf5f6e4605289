program hello
    use mpi_f08
    implicit none
    integer :: rank, size
    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, size)
    print '(a, i0, a, i0)', 'rank ', rank, ' of ', size
    call MPI_Finalize()
end program
