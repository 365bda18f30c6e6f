! One team of two, with a loop, a workshare, both kinds of lock and a task each.
program loops
  use omp_lib
  implicit none
  integer(omp_lock_kind) :: plain
  integer(omp_nest_lock_kind) :: nest
  integer :: i, total, values(100)

  total = 0
  call omp_init_lock(plain)
  call omp_init_nest_lock(nest)
  !$omp parallel num_threads(2)
  !$omp workshare
  values = 1
  !$omp end workshare
  !$omp do schedule(dynamic)
  do i = 1, 100
    call omp_set_lock(plain)
    total = total + values(i)
    call omp_unset_lock(plain)
  end do
  !$omp task
  call omp_set_nest_lock(nest)
  total = total + 1
  call omp_unset_nest_lock(nest)
  !$omp end task
  !$omp end parallel
  if (total /= 102) error stop
end program
