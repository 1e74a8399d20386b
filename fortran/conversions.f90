! Handles, strings and single numbers, on their way to C and back.

pure logical function spargo_is_null(handle)
  class(handle_base), intent(in) :: handle
  spargo_is_null = .not. c_associated(handle%address)
end function

type(c_ptr) function address_of(handle)
  class(handle_base), intent(in), optional :: handle
  address_of = c_null_ptr
  if (present(handle)) address_of = handle%address
end function

type(c_ptr) function or_null(address)
  type(c_ptr), intent(in), optional :: address
  or_null = c_null_ptr
  if (present(address)) or_null = address
end function

type(c_ptr) function context_of(handle)
  class(handle_base), intent(in) :: handle
  context_of = handle%context
  select type (handle)
  type is (spargo_context)
    context_of = handle%address
  end select
end function

subroutine give_handle(this, address, handle)
  type(attempt), intent(in) :: this
  type(c_ptr), intent(in) :: address
  class(handle_base), intent(inout) :: handle
  handle%address = address
  handle%context = this%context
end subroutine

subroutine count_from_one(this, matrix)
  type(attempt), intent(inout) :: this
  type(spargo_matrix), intent(in) :: matrix
  this%status = c_matrix_set_indexing(matrix%address, int(SPARGO_INDICES_GLOBAL, c_int), 1_c_int)
end subroutine

! A matrix that C made counts from 1 for this call alone, since C may go on using it.
subroutine borrow_indexing(this, matrix)
  type(attempt), intent(inout) :: this
  type(spargo_matrix), intent(in) :: matrix
  integer(c_int), target :: indexing, first
  if (.not. c_associated(matrix%address)) return
  call take_status(this, c_matrix_get_indexing(matrix%address, c_loc(indexing), c_loc(first)))
  if (first == 1) return
  this%borrowed_indexing = indexing
  call take_status(this, c_matrix_set_indexing(matrix%address, indexing, 1_c_int))
end subroutine

subroutine return_indexing(this, matrix)
  type(attempt), intent(inout) :: this
  type(spargo_matrix), intent(in) :: matrix
  if (this%borrowed_indexing < 0) return
  call take_status(this, c_matrix_set_indexing(matrix%address, this%borrowed_indexing, 0_c_int))
end subroutine

! Arrays and subroutines carry text here, since gfortran keeps the length of a function's
! deferred-length result in static memory, which threads would share.
pure function terminated(text) result(letters)
  character(*), intent(in), optional :: text
  character(kind=c_char), allocatable :: letters(:)
  if (present(text)) then
    letters = transfer(trim(text) // c_null_char, c_null_char, len_trim(text) + 1)
  else
    letters = [c_null_char]
  end if
end function

subroutine give_string(address, text)
  type(c_ptr), intent(in) :: address
  character(:), allocatable, intent(out) :: text
  character(kind=c_char), pointer :: letters(:)
  integer :: i
  text = ""
  if (.not. c_associated(address)) return
  call c_f_pointer(address, letters, [c_strlen(address)])
  text = repeat(" ", size(letters))
  do i = 1, size(letters)
    text(i:i) = letters(i)
  end do
end subroutine

function spargo_string(address) result(text)
  type(c_ptr), intent(in) :: address
  character(:), allocatable :: text
  call give_string(address, text)
end function

subroutine take_integer(this, given, name, number)
  type(attempt), intent(inout) :: this
  class(*), intent(in) :: given
  character(*), intent(in) :: name
  integer(c_int64_t), intent(out) :: number
  select type (given)
  type is (integer(c_int32_t))
    number = given
  type is (integer(c_int64_t))
    number = given
  class default
    number = -1 ! which C refuses too, if it is called
    call refuse(this, name, "must be an integer of 32 or 64 bits")
  end select
end subroutine

subroutine take_index(this, given, name, number)
  type(attempt), intent(inout) :: this
  class(*), intent(in) :: given
  character(*), intent(in) :: name
  integer(c_int64_t), intent(out) :: number
  call take_integer(this, given, name, number)
  number = number - 1
  this%is_shifted = .true.
end subroutine

subroutine take_real(this, given, name, number)
  type(attempt), intent(inout) :: this
  class(*), intent(in) :: given
  character(*), intent(in) :: name
  real(c_double), intent(out) :: number
  select type (given)
  type is (real(c_float))
    number = widened(given)
  type is (real(c_double))
    number = given
  type is (integer(c_int32_t))
    number = given
  type is (integer(c_int64_t))
    number = widened(given)
  class default
    number = 0
    call refuse(this, name, "is not a number that the call can take")
  end select
end subroutine

subroutine take_scalar(this, given, name, number)
  type(attempt), intent(inout) :: this
  class(*), intent(in) :: given
  character(*), intent(in) :: name
  complex(c_double_complex), intent(out) :: number
  real(c_double) :: part
  select type (given)
  type is (complex(c_float_complex))
    number = cmplx(widened(real(given)), widened(aimag(given)), c_double_complex)
  type is (complex(c_double_complex))
    number = given
  class default
    call take_real(this, given, name, part)
    number = part
  end select
end subroutine

subroutine check_narrow(this, number, name)
  type(attempt), intent(inout) :: this
  integer(c_int64_t), intent(in) :: number
  character(*), intent(in) :: name
  if (abs(number) <= huge(0_c_int32_t)) return
  call refuse_number(this, name, "cannot hold", number, "; make it an integer of 64 bits")
end subroutine

subroutine give_integer(this, number, output, name)
  type(attempt), intent(inout) :: this
  integer(c_int64_t), intent(in) :: number
  class(*), intent(inout) :: output
  character(*), intent(in) :: name
  select type (output)
  type is (integer(c_int32_t))
    call check_narrow(this, number, name)
    if (is_well(this)) output = int(number, c_int32_t)
  type is (integer(c_int64_t))
    output = number
  class default
    call refuse(this, name, "must be an integer of 32 or 64 bits")
  end select
end subroutine

subroutine give_real(this, number, output, name)
  type(attempt), intent(inout) :: this
  real(c_double), intent(in) :: number
  class(*), intent(inout) :: output
  character(*), intent(in) :: name
  select type (output)
  type is (real(c_float))
    output = narrowed(number)
  type is (real(c_double))
    output = number
  class default
    call refuse(this, name, "must be a real of 32 or 64 bits")
  end select
end subroutine
