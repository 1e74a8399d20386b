! Solves -laplace(u) = f on the unit cube, with u = 0 on its faces, and compares with the exact
! solution. Each rank assembles its own rows. A call that fails stops the program with its message.
!
!   mpirun -n 2 pde3d_fortran [SIDE [SETTINGS]]
program pde3d
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpi_f08
  use spargo
  implicit none

  type(spargo_context) :: context
  type(spargo_layout) :: layout
  type(spargo_matrix) :: a
  type(spargo_vector) :: x, b
  type(spargo_solver) :: solver
  real(real64), allocatable :: f(:), u(:)
  real(real64) :: error
  integer(int64) :: side, first, last, row
  integer :: iterations, rank, fault
  character(1000) :: argument

  call MPI_Init()
  side = 32
  fault = 0
  call get_command_argument(1, argument)
  if (argument /= "") read (argument, *, iostat=fault) side
  if (fault /= 0) error stop "pde3d: SIDE must be an integer"
  call get_command_argument(2, argument)

  call spargo_context_create(MPI_COMM_WORLD, argument, context)
  call spargo_layout_create(context, side**3, 1, layout)
  call spargo_layout_get_range(layout, first, last)
  call spargo_matrix_create(layout, layout, SPARGO_REAL64, "", a)

  allocate (f(first:last), u(first:last))
  do row = first, last
    call insert_row(row)
  end do
  call spargo_matrix_assemble(a)

  call spargo_matrix_create_vectors(a, x, b)
  call spargo_vector_set_values(b, f)
  call spargo_solver_create(spargo_matrix_operator(a), "method=cg", solver)
  call spargo_solver_solve(solver, b, x)

  call spargo_vector_set_values(b, u)
  call spargo_vector_axpby(1, x, -1, b)
  call spargo_vector_norm(b, SPARGO_VECTOR_NORM_MAXIMUM, error)
  call spargo_report_get_integer(spargo_solver_report(solver), "iterations", iterations)
  call spargo_report_get_integer(spargo_context_report(context), "rank", rank)
  if (rank == 0) print "(i0, 2a)", iterations, " iterations, largest error ", trim(short(error))

  call spargo_solver_destroy(solver)
  call spargo_vector_destroy(x)
  call spargo_vector_destroy(b)
  call spargo_matrix_destroy(a)
  call spargo_layout_destroy(layout)
  call spargo_context_destroy(context)
  call MPI_Finalize()

contains

  ! u = p(x) p(y) p(z) with p(t) = t (1 - t), for which the 7-point stencil is exact.
  subroutine insert_row(row)
    integer(int64), intent(in) :: row
    integer(int64) :: columns(7), stride, i
    real(real64) :: h, t, p(3), values(7)
    integer :: axis
    h = 1 / real(side + 1, real64)
    columns = -1 ! a negative index is skipped
    columns(1) = row
    values = -1 / h**2
    values(1) = 6 / h**2
    do axis = 1, 3
      stride = side**(axis - 1)
      i = mod((row - 1) / stride, side) + 1
      t = real(i, real64) * h
      p(axis) = t * (1 - t)
      if (i > 1) columns(2 * axis) = row - stride
      if (i < side) columns(2 * axis + 1) = row + stride
    end do
    call spargo_matrix_insert_triplets(a, 7, spread(row, 1, 7), columns, values)
    f(row) = 2 * (p(1) * p(2) + p(2) * p(3) + p(3) * p(1))
    u(row) = p(1) * p(2) * p(3)
  end subroutine

  ! Three digits with no trailing zeros, as the C sample prints a small number.
  character(16) function short(number)
    real(real64), intent(in) :: number
    character(8) :: text
    write (text, "(es8.2)") number
    short = "0"
    if (number > 0) short = text(:verify(text(:4), "0.", back=.true.)) // "e" // text(6:)
  end function

end program
