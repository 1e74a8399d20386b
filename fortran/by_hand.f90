! The calls that follow no pattern.

subroutine context_from_integer(communicator, settings, context, status)
  integer, intent(in) :: communicator
  character(*), intent(in), optional :: settings
  type(spargo_context), intent(out) :: context
  integer, intent(out), optional :: status
  type(attempt) :: this
  type(c_ptr), target :: address
  this%status = c_context_create_from_fortran(int(communicator, c_int), terminated(settings), &
                                              c_loc(address))
  if (is_well(this)) context%address = address
  call finish(this, "spargo_context_create", status)
end subroutine

subroutine context_from_type(communicator, settings, context, status)
  type(MPI_Comm), intent(in) :: communicator
  character(*), intent(in), optional :: settings
  type(spargo_context), intent(out) :: context
  integer, intent(out), optional :: status
  call context_from_integer(int(communicator%MPI_VAL), settings, context, status)
end subroutine

! Stands between C and the caller's monitor, whose columns count from 1.
recursive function relay_monitor(user, column, iteration, residual) result(stop) bind(c, name="")
  type(c_ptr), value :: user
  integer(c_int), value :: column
  integer(c_int64_t), value :: iteration
  real(c_double), value :: residual
  integer(c_int) :: stop
  type(monitor_link), pointer :: link
  procedure(spargo_monitor_function), pointer :: monitor
  call c_f_pointer(user, link)
  call c_f_procpointer(link%function, monitor)
  stop = monitor(link%user, column + 1_c_int, iteration, residual)
end function

subroutine spargo_solver_set_monitor(solver, function, user, status)
  type(spargo_solver), intent(inout) :: solver
  procedure(spargo_monitor_function), optional :: function
  type(c_ptr), intent(in), optional :: user
  integer, intent(out), optional :: status
  type(attempt) :: this
  this%status = c_solver_set_monitor(solver%address, c_null_funptr, c_null_ptr)
  if (present(function) .and. is_well(this)) then
    if (.not. associated(solver%monitor)) allocate (solver%monitor)
    solver%monitor%function = c_funloc(function)
    solver%monitor%user = or_null(user)
    this%status = c_solver_set_monitor(solver%address, c_funloc(relay_monitor), &
                                       c_loc(solver%monitor))
  end if
  call finish(this, "spargo_solver_set_monitor", status)
end subroutine
