! Numbers change their precision, and a system is solved, under every floating-point trap.
program fortran_traps
  use, intrinsic :: ieee_arithmetic
  use fortran_support
  implicit none
  real(real32), parameter :: INFINITY = transfer(int(z"7f800000"), 0.0)
  integer, volatile :: signaling_nan = int(z"7fa00000")
  type(spargo_layout) :: layout
  type(spargo_matrix) :: a
  type(spargo_vector) :: x, b
  type(spargo_solver) :: solver
  real(real32) :: single
  real(real64) :: double
  logical :: flags(size(ieee_all))

  call start()
  call ieee_set_flag(ieee_all, .false.)
  call ieee_set_halting_mode(ieee_all, .true.)
  call spargo_layout_create(context, 99, 1, layout)
  a = laplacian(layout, SPARGO_REAL64)
  call spargo_matrix_create_vectors(a, x, b)
  call spargo_solver_create(spargo_matrix_operator(a), "rtol=1e-11", solver)
  call spargo_vector_fill(b, 1)
  call spargo_solver_solve(solver, b, x)
  call spargo_vector_maximum(x, single)
  call expect(single == 1250, "the solution, rounded to single precision")
  call spargo_report_get_real(spargo_solver_settings(solver), "rtol", single)
  call expect(single == 1e-11, "a setting, rounded to single precision")

  call spargo_vector_fill(b, 1e300_real64)
  call spargo_vector_norm(b, SPARGO_VECTOR_NORM_2, single)
  call expect(single == INFINITY, "a norm that overflows")
  call spargo_vector_fill(b, 1e-300_real64)
  call spargo_vector_maximum(b, single)
  call expect(single == 0, "a maximum that underflows")
  call spargo_vector_fill(b, huge(0_int64))
  call spargo_vector_maximum(b, double)
  call expect(double == 2.0_real64**63, "an integer that is rounded")
  call spargo_vector_fill(b, transfer([signaling_nan, 0], (0.0, 0.0)))
  call spargo_solver_solve(solver, b, x, status)
  call expect(status /= SPARGO_SUCCESS, "no answer for a complex NaN")
  call spargo_vector_fill(b, transfer(signaling_nan, 0.0))
  call spargo_solver_solve(solver, b, x, status)
  call expect(status /= SPARGO_SUCCESS, "no answer for a real NaN")

  call spargo_solver_destroy(solver)
  call spargo_vector_destroy(x)
  call spargo_vector_destroy(b)
  call spargo_matrix_destroy(a)
  call spargo_layout_destroy(layout)
  call ieee_get_flag(ieee_all, flags)
  call expect(.not. any(flags), "no flag")
  call ieee_get_halting_mode(ieee_all, flags)
  call expect(all(flags) .or. .not. ieee_support_halting(ieee_invalid), "every trap")
  call ieee_set_halting_mode(ieee_all, .false.)
  call finish()
end program
