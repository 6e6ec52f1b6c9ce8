! Two module procedures share a third, three to one. The compiler inlines a fourth into that.
module heat
  implicit none
  private
  public :: fine, coarse, sweep
contains
  pure real(8) function blend(a, b)
    real(8), intent(in) :: a, b
    blend = (a + b) / (2.0d0 + a * 1.0d-9)  ! line: blend
  end function

  subroutine sweep(u, seconds)
    real(8), intent(inout) :: u(:)
    real, intent(in) :: seconds
    real :: began, now
    integer :: i
    call cpu_time(began)
    do
      do i = 2, size(u)
        u(i) = blend(u(i - 1), u(i))  ! line: sweep
      end do
      call cpu_time(now)
      if (now - began >= seconds) exit
    end do
  end subroutine

  subroutine fine(u)
    real(8), intent(inout) :: u(:)
    call sweep(u, 1.2)  ! line: fine
  end subroutine

  subroutine coarse(u)
    real(8), intent(inout) :: u(:)
    call sweep(u, 0.4)  ! line: coarse
  end subroutine
end module

program simulate
  use heat
  implicit none
  real(8), save :: u(100000) = 1
  call fine(u)
  call coarse(u)
  print *, u(size(u))
end program
