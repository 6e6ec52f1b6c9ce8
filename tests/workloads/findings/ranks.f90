! ranks [mended]: the last rank has four times the work. Each prints its time in MPI, and in all.
program ranks
  implicit none
  include 'mpif.h'
  integer :: error, rank, step, i
  integer(8) :: own = 1, total
  real(8) :: before, after, waited = 0

  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  do step = 1, 40
    do i = 1, merge(12, 5 + 15 * rank, command_argument_count() > 0) * 1000000
      own = mod(own * 31 + i, 1000003_8)  ! line: work
    end do
    call cpu_time(before)
    call mpi_allreduce(own, total, 1, mpi_integer8, mpi_sum, mpi_comm_world, error)
    call cpu_time(after)
    waited = waited + after - before
  end do
  print *, waited, after
  call mpi_finalize(error)
end program
