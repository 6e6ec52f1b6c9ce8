! Loops of many kinds, one to a subroutine. Each runs for the same CPU time.
module kernels
  implicit none
  integer, parameter :: n = 2000, rows = 5
contains
  subroutine triad(a, b)
    real(8) :: a(rows * n), b(rows * n)
    a = 2.5d0 * b + 1
  end subroutine

  subroutine squares(a, b)
    real(8) :: a(rows * n), b(rows * n)
    a(1) = sum(b * b)
  end subroutine

  subroutine row(a, b)
    real(8) :: a(rows, n), b(rows, n)
    a(2, :) = 2.5d0 * b(2, :) + 1
  end subroutine

  subroutine powers(a, b)
    real(8) :: a(rows * n), b(rows * n)
    a = b ** 1.7d0
  end subroutine

  ! Its stride is known only at run time, which hides that a(i - 1) was written a round before.
  subroutine sweep(a)
    real(8) :: a(:)
    integer :: i
    do i = 2, size(a)
      a(i) = (a(i - 1) + a(i)) / (2 + 0.1d0 * a(i - 1))
    end do
  end subroutine

  subroutine smoothing(a, b)
    real(8) :: a(rows * n), b(rows * n)
    a(1) = b(1)
    call sweep(a(::2))
  end subroutine
end module

program loops
  use kernels
  implicit none
  real(8) :: a(rows * n) = 0, b(rows * n)
  call random_number(b)
  call repeat(triad)
  call repeat(squares)
  call repeat(row)
  call repeat(powers)
  call repeat(smoothing)
  print *, a(n)
contains
  subroutine repeat(kernel)
    external :: kernel
    real :: start, now
    integer :: i
    call cpu_time(start)
    now = start
    do while (now < start + 0.6)
      do i = 1, 100
        call kernel(a, b)
      end do
      call cpu_time(now)
    end do
  end subroutine
end program
