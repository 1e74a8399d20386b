! The eigenvalues of the second difference, under every floating-point trap.
program fortran_eigen
  use, intrinsic :: ieee_arithmetic
  use fortran_support
  implicit none
  real(real64), parameter :: PI = acos(-1.0_real64)
  type(spargo_layout) :: layout
  type(spargo_matrix) :: a
  type(spargo_vector) :: vectors
  type(spargo_solver) :: solver
  type(spargo_eigensolver) :: eigensolver
  real(real64) :: values(3), exact(29), last
  integer :: k

  call start()
  exact = [(2 - 2 * cos(k * PI / 30), k = 1, 29)]
  call spargo_layout_create(context, 29, 1, layout)
  a = laplacian(layout, SPARGO_REAL64)
  call spargo_vector_create(layout, SPARGO_REAL64, 3, vectors)
  call spargo_solver_create(spargo_matrix_operator(a), solver=solver)
  call spargo_eigensolver_create(solver, eigensolver=eigensolver)
  call ieee_set_flag(ieee_all, .false.)
  call ieee_set_halting_mode(ieee_all, .true.)
  call spargo_eigensolver_solve(eigensolver, vectors)
  call spargo_eigensolver_get_values(eigensolver, 3, values)
  call ieee_set_halting_mode(ieee_all, .false.)
  call expect(all(abs(values - exact(1:3)) < 1e-13_real64), "the lowest")

  call spargo_eigensolver_set_target(eigensolver, SPARGO_EIGEN_HIGHEST, 0.0)
  call spargo_eigensolver_solve(eigensolver, vectors)
  call spargo_report_get_real(spargo_eigensolver_pair_report(eigensolver, 3), "value", last)
  call expect(abs(last - exact(27)) < 1e-13_real64, "the third highest, counting from 1")

  call spargo_eigensolver_destroy(eigensolver)
  call spargo_solver_destroy(solver)
  call spargo_vector_destroy(vectors)
  call spargo_matrix_destroy(a)
  call spargo_layout_destroy(layout)
  call finish()
end program
