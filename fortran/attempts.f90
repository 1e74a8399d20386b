! Statuses and messages.

pure logical function is_well(this)
  type(attempt), intent(in) :: this
  is_well = this%status == SPARGO_SUCCESS
end function

! The first failure stands, here and in a refusal.
subroutine take_status(this, status)
  type(attempt), intent(inout) :: this
  integer(c_int), intent(in) :: status
  if (is_well(this)) this%status = status
end subroutine

subroutine refuse(this, name, fault, status)
  type(attempt), intent(inout) :: this
  character(*), intent(in) :: name, fault
  integer, intent(in), optional :: status
  if (.not. is_well(this)) return
  this%status = SPARGO_BAD_INPUT
  if (present(status)) this%status = status
  this%refusal = "`" // name // "` " // fault
end subroutine

subroutine refuse_number(this, name, before, number, after)
  type(attempt), intent(inout) :: this
  character(*), intent(in) :: name, before, after
  integer(c_int64_t), intent(in) :: number
  call refuse(this, name, before // " " // trim(decimal(number)) // after)
end subroutine

! Not by a write statement, which cannot run inside the caller's own.
pure function decimal(number) result(text)
  integer(c_int64_t), intent(in) :: number
  character(20) :: text
  integer(c_int64_t) :: rest
  text = ""
  rest = number
  do
    text = achar(iachar("0") + abs(mod(rest, 10_c_int64_t))) // text(:19)
    rest = rest / 10
    if (rest == 0) exit
  end do
  if (number < 0) text = "-" // text(:19)
end function

subroutine finish(this, call, status)
  type(attempt), intent(in) :: this
  character(*), intent(in) :: call
  integer, intent(out), optional :: status
  character(:), allocatable :: message
  if (present(status)) status = this%status
  if (is_well(this)) return
  call give_string(c_last_error(), message)
  own_message = ""
  if (allocated(this%refusal)) then
    message = this%refusal
    own_message = call // ": " // message
  else if (this%is_shifted .and. this%status == SPARGO_BAD_INPUT) then
    if (scan(message, "0123456789") > 0) message = message // " (this message counts from 0)"
    own_message = message
  end if
  if (present(status)) return
  write (error_unit, "(3a)") call, " failed: ", message
  flush (error_unit)
  error stop 1
end subroutine

function spargo_last_error() result(text)
  character(:), allocatable :: text
  call give_string(c_last_error(), text)
  if (own_message /= "") text = trim(own_message)
end function
