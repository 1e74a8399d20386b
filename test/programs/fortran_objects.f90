! Communicators, handles, strings, statuses, reports and callbacks. With a second argument it makes
! a bad call and asks for no status.
module fortran_callbacks
  use fortran_support
  implicit none
  character(:), allocatable :: last_call

contains

  ! Counts what it hears of each column, and stops at iteration 3 if the third count is not 0.
  integer(c_int) function hear(user, column, iteration, residual) bind(c)
    type(c_ptr), value :: user
    integer(c_int), value :: column
    integer(c_int64_t), value :: iteration
    real(c_double), value :: residual
    integer, pointer :: counts(:)
    call c_f_pointer(user, counts, [3])
    if (iteration == 0) call expect(abs(residual - 1) < 1e-9, "the first residual")
    counts(column) = counts(column) + 1
    hear = merge(counts(3), 0, iteration == 3)
  end function

  ! y = factor x, for 20 entries.
  integer(c_int) function stretch(user, x, y, stream) bind(c)
    type(c_ptr), value :: user, x, y, stream
    real(real64), pointer :: factor
    real(real64), target :: values(20)
    call c_f_pointer(user, factor)
    call spargo_memory_copy(context, c_loc(values), x, 160)
    values = factor * values
    call spargo_memory_copy(context, y, c_loc(values), 160)
    stretch = 0
  end function

  subroutine note(user, moment, call, device, queue) bind(c)
    type(c_ptr), value :: user, call
    integer(c_int), value :: moment, device, queue
    if (moment == SPARGO_CALL_END .and. .not. c_associated(user)) last_call = spargo_string(call)
  end subroutine

end module

program fortran_objects
  use fortran_callbacks
  implicit none
  type(spargo_layout) :: layout
  type(spargo_matrix) :: a

  call start()
  if (command_argument_count() > 1) call spargo_context_configure(context, "no_such_key=1")
  call spargo_layout_create_from_count(context, 20, 1, layout)
  a = laplacian(layout, SPARGO_REAL64)
  call communicators()
  call handles()
  call strings()
  call solves()
  call operators()
  call profiles()
  call spargo_matrix_destroy(a)
  call spargo_layout_destroy(layout)
  call finish()

contains

  subroutine communicators()
    type(spargo_context) :: other
    call expect(reported(spargo_context_report(context), "ranks") == ranks, "a type(MPI_Comm)")
    call spargo_context_create(MPI_COMM_WORLD%MPI_VAL, settings, other)
    call expect(reported(spargo_context_report(other), "rank") == rank, "an integer communicator")
    call spargo_context_destroy(other)
    call spargo_context_create(MPI_COMM_SELF, settings, other)
    call expect(reported(spargo_context_report(other), "ranks") == 1, "another communicator")
    call spargo_context_destroy(other)
    call spargo_context_create(MPI_COMM_NULL, context=other, status=status)
    call expect(status == SPARGO_BAD_INPUT .and. spargo_is_null(other), "no null communicator")
  end subroutine

  subroutine handles()
    type(spargo_vector) :: x
    type(spargo_matrix) :: from_c
    real(real64) :: norm, values(20)
    call expect(spargo_is_null(x), "a handle starts null")
    call spargo_vector_get_values(x, values, status)
    call expect_refusal("null")
    call spargo_matrix_create_vectors(a, b=x, status=status)
    call expect(status == SPARGO_SUCCESS .and. .not. spargo_is_null(x), "one of two outputs")
    call spargo_vector_fill(x, 3)
    call spargo_matrix_scale_by_vectors(a, right=x)
    from_c%address = a%address
    call spargo_matrix_norm(from_c, SPARGO_MATRIX_NORM_INFINITY, norm)
    call expect(norm == 12, "a handle from an address, after scaling on one side")
    call spargo_vector_destroy(x)
    call expect(spargo_is_null(x), "a destroyed handle is null")
    call spargo_vector_destroy(x)
  end subroutine

  subroutine strings()
    character(:), allocatable :: text, key
    character(40) :: padded
    integer :: count, kind
    padded = "format"
    call spargo_matrix_configure(a, "format=hll    ")
    call spargo_report_get_text(spargo_matrix_settings(a), padded, text)
    call expect(text == "hll" .and. len(text) == 3, "trimmed text, in and out")
    text = spargo_version()
    call expect(index(text, achar(iachar("0") + SPARGO_VERSION_MAJOR) // ".") == 1, "the version")

    call spargo_report_count_keys(spargo_context_report(context), count)
    call spargo_report_describe_key(spargo_context_report(context), 1, key, kind)
    call expect(key == "rank" .and. kind == SPARGO_KIND_INTEGER, "the first key")
    call spargo_report_describe_key(spargo_context_report(context), count, help=text)
    call expect(len(text) > 0, "the last key's help")
    call spargo_settings_count(count)
    call spargo_settings_describe(count, key=key)
    call expect(len(key) > 0, "the last setting")
    call spargo_settings_describe(0, key=key, status=status)
    call expect_refusal("counts from 0")

    ! The library's message takes the place of the binding's.
    call spargo_report_get_real(spargo_context_report(context), "rank", count, status)
    call expect_refusal("`value` must be a real")
    call spargo_matrix_configure(a, "format=nonsense", status)
    call expect_refusal("nonsense")
  end subroutine

  subroutine solves()
    type(spargo_solver) :: solver
    type(spargo_vector) :: x, b
    character(:), allocatable :: reason
    real(real64) :: values(20, 2)
    integer, target :: counts(3)
    integer :: column
    values = 1
    values(1, 2) = rank + 2
    call spargo_vector_create(layout, SPARGO_REAL64, 2, x)
    call spargo_vector_create(layout, SPARGO_REAL64, 2, b)
    call spargo_vector_set_values(b, values)
    call spargo_solver_create(spargo_matrix_operator(a), "method=cg precond=jacobi", solver)
    counts = 0
    call spargo_solver_set_monitor(solver, hear, c_loc(counts))
    call spargo_solver_solve(solver, b, x)
    call expect(counts(1) < counts(2), "the symmetric column takes fewer iterations")
    call expect(reported(spargo_solver_report(solver), "columns_together") == 2, "one block")
    do column = 1, 2
      call expect(reported(spargo_solver_column_report(solver, column), "iterations") &
                  == counts(column) - 1, "the monitor's columns are the reports'")
    end do
    call expect(spargo_is_null(spargo_solver_column_report(solver, 0)), "no column 0")

    counts = [0, 0, 1]
    call spargo_solver_solve(solver, b, x, status)
    call spargo_report_get_text(spargo_solver_report(solver), "reason", reason)
    call expect(status == SPARGO_NOT_CONVERGED .and. reason == "interrupted", "a monitor's stop")
    counts = 0
    call spargo_solver_set_monitor(solver)
    call spargo_solver_configure(solver, "precond=amg")
    call spargo_solver_solve(solver, b, x)
    call expect(all(counts == 0), "no monitor")
    call expect(reported(spargo_solver_level_report(solver, 1), "rows") == 20 * ranks, "level 1")
    call expect(spargo_is_null(spargo_solver_level_report(solver, 0)), "no level 0")

    call spargo_vector_destroy(x)
    call spargo_vector_create(layout, SPARGO_REAL64, 1, x)
    call spargo_vector_set_values(x, real(span(1, 20)))
    call spargo_solver_set_fields(solver, x, status)
    call expect_refusal("count from 0")
    call spargo_vector_set_values(x, real(mod(span(1, 20), 2)))
    call spargo_solver_set_fields(solver, x)
    call spargo_solver_set_fields(solver)
    call spargo_solver_set_coordinates(solver)
    call spargo_solver_destroy(solver)
    call spargo_vector_destroy(x)
    call spargo_vector_destroy(b)
  end subroutine

  subroutine operators()
    type(spargo_operator) :: op
    type(spargo_vector) :: x, y
    real(real64), target :: factor
    real(real64) :: values(20)
    factor = 3
    call spargo_operator_create(layout, layout, SPARGO_REAL64, stretch, c_loc(factor), op)
    call spargo_matrix_create_vectors(a, x, y)
    call spargo_vector_set_values(x, real(span(1, 20)))
    call spargo_operator_apply(op, x, y)
    call spargo_vector_get_values(y, values)
    call expect(all(values == 3 * span(1, 20)), "the caller's operator")
    call spargo_operator_destroy(op)
    call spargo_vector_destroy(x)
    call spargo_vector_destroy(y)
  end subroutine

  subroutine profiles()
    type(spargo_report) :: phase
    type(spargo_matrix) :: timed
    integer :: count, depth
    last_call = ""
    call spargo_profile_set_callback(context, note)
    call spargo_device_synchronize(context)
    call spargo_profile_set_callback(context)
    call spargo_memory_trim(context)
    call expect(last_call == "spargo_device_synchronize", "the last call that was reported")
    call spargo_range_push(context, "outer", depth)
    call spargo_range_pop(context)
    call expect(depth == 0, "a depth is no index")

    call spargo_context_configure(context, "profile=yes")
    timed = laplacian(layout, SPARGO_REAL64)
    call spargo_profile_collect(context, count)
    call spargo_profile_get_phase(context, count, phase)
    call expect(reported(phase, "calls") > 0, "the last phase")
    call spargo_profile_get_phase(context, 0, phase, status)
    call expect(status == SPARGO_BAD_INPUT, "no phase 0")
    call spargo_matrix_destroy(timed)
  end subroutine

end program
