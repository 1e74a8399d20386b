! Arrays on their way to C and back.

type(spargo_array) function host_address(data, type)
  type(c_ptr), intent(in) :: data
  integer, intent(in) :: type
  host_address = spargo_array(data, type, SPARGO_HOST)
end function

type(spargo_array) function device_address(data, type)
  type(c_ptr), intent(in) :: data
  integer, intent(in) :: type
  device_address = spargo_array(data, type, SPARGO_DEVICE)
end function

subroutine check_array(this, array, name, count)
  type(attempt), intent(inout) :: this
  type(spargo_array), intent(in), target, optional :: array
  character(*), intent(in) :: name
  integer(c_int64_t), intent(in) :: count
  if (.not. present(array)) return
  if (array%length >= count) return
  call refuse_number(this, name, "has a size of", array%length, &
                     ", and the call needs " // trim(decimal(count)))
end subroutine

! After a refusal, an array that C refuses too.
type(c_array) function lent(this, array)
  type(attempt), intent(in) :: this
  type(spargo_array), intent(in), target, optional :: array
  lent = c_array(c_null_ptr, SPARGO_REAL64, SPARGO_HOST)
  if (present(array)) lent = c_array(array%data, int(array%type, c_int), int(array%space, c_int))
  if (.not. is_well(this)) lent = c_array(c_loc(nothing), -1, SPARGO_HOST)
end function

type(c_ptr) function lent_address(this, array)
  type(attempt), intent(in) :: this
  type(spargo_array), intent(in), target, optional :: array
  lent_address = c_null_ptr
  if (present(array) .and. is_well(this)) lent_address = array%data
end function

! Copies host memory, or between it and the memory of the caller's array, which lies in `space`.
subroutine move_bytes(this, name, space, target, source, bytes)
  type(attempt), intent(inout) :: this
  character(*), intent(in) :: name
  integer, intent(in) :: space
  type(c_ptr), intent(in) :: target, source
  integer(c_int64_t), intent(in) :: bytes
  type(c_ptr) :: same
  if (bytes == 0 .or. .not. is_well(this)) return
  if (.not. (c_associated(target) .and. c_associated(source))) then
    call refuse(this, name, "is null")
  else if (space == SPARGO_HOST) then
    same = c_memmove(target, source, int(bytes, c_size_t))
  else if (space /= SPARGO_DEVICE) then
    call refuse(this, name, "is in neither SPARGO_HOST nor SPARGO_DEVICE memory")
  else if (c_associated(this%context)) then
    this%status = c_memory_copy(this%context, target, source, bytes)
  else
    call refuse(this, name, "must be in host memory for an object that C made", SPARGO_UNSUPPORTED)
  end if
end subroutine

! Room for `count` words of 8 bytes.
subroutine reserve(this, name, count, staged)
  type(attempt), intent(inout) :: this
  character(*), intent(in) :: name
  integer(c_int64_t), intent(in) :: count
  type(staging), intent(out), target :: staged
  integer :: fault
  if (.not. is_well(this)) return
  staged%count = max(count, 0_c_int64_t)
  allocate (staged%words(max(count, 1_c_int64_t)), stat=fault)
  if (fault == 0) then
    staged%array = host_address(c_loc(staged%words), SPARGO_INT64)
  else
    call refuse(this, name, "needs a copy that does not fit in host memory", SPARGO_OUT_OF_MEMORY)
  end if
end subroutine

subroutine stage_room(this, array, name, count, staged)
  type(attempt), intent(inout) :: this
  type(spargo_array), intent(in), target :: array
  character(*), intent(in) :: name
  integer(c_int64_t), intent(in) :: count
  type(staging), intent(out), target :: staged
  call check_array(this, array, name, count)
  call reserve(this, name, count, staged)
end subroutine

subroutine check_integers(this, array, name)
  type(attempt), intent(inout) :: this
  type(spargo_array), intent(in), target :: array
  character(*), intent(in) :: name
  if (array%type == SPARGO_INT32 .or. array%type == SPARGO_INT64) return
  call refuse(this, name, "must hold integers of 32 or 64 bits")
end subroutine

subroutine stage_integers(this, array, name, count, staged)
  type(attempt), intent(inout) :: this
  type(spargo_array), intent(in), target :: array
  character(*), intent(in) :: name
  integer(c_int64_t), intent(in) :: count
  type(staging), intent(out), target :: staged
  integer(c_int32_t), allocatable, target :: narrow(:)
  if (count > 0) call check_integers(this, array, name)
  call stage_room(this, array, name, count, staged)
  if (count <= 0 .or. .not. is_well(this)) return
  if (array%type == SPARGO_INT64) then
    call move_bytes(this, name, array%space, staged%array%data, array%data, 8 * count)
  else
    allocate (narrow(count))
    call move_bytes(this, name, array%space, c_loc(narrow), array%data, 4 * count)
    if (is_well(this)) staged%words(:) = narrow
  end if
end subroutine

subroutine stage_indices(this, array, name, count, staged)
  type(attempt), intent(inout) :: this
  type(spargo_array), intent(in), target :: array
  character(*), intent(in) :: name
  integer(c_int64_t), intent(in) :: count
  type(staging), intent(out), target :: staged
  this%is_shifted = .true.
  call stage_integers(this, array, name, count, staged)
  if (count <= 0 .or. .not. is_well(this)) return
  if (minval(staged%words) < 1) then
    call refuse_number(this, name, "holds", minval(staged%words), ", and indices count from 1")
  else
    staged%words(:) = staged%words - 1
  end if
end subroutine

subroutine give_integers(this, staged, array, name)
  type(attempt), intent(inout) :: this
  type(staging), intent(inout), target :: staged
  type(spargo_array), intent(in), target :: array
  character(*), intent(in) :: name
  integer(c_int32_t), allocatable, target :: narrow(:)
  if (staged%count == 0) return
  call check_integers(this, array, name)
  if (array%type == SPARGO_INT64) then
    call move_bytes(this, name, array%space, array%data, staged%array%data, 8 * staged%count)
  else
    call check_narrow(this, maxval(staged%words), name)
    if (.not. is_well(this)) return
    narrow = int(staged%words, c_int32_t)
    call move_bytes(this, name, array%space, array%data, c_loc(narrow), 4 * staged%count)
  end if
end subroutine

! The -1 of "not found" stays, so that an insertion skips it.
subroutine give_indices(this, staged, array, name)
  type(attempt), intent(inout) :: this
  type(staging), intent(inout), target :: staged
  type(spargo_array), intent(in), target :: array
  character(*), intent(in) :: name
  if (staged%count > 0) where (staged%words >= 0) staged%words = staged%words + 1
  call give_integers(this, staged, array, name)
end subroutine

! Turns values(height, width, count) into C's blocks, which run row after row.
subroutine stage_blocks(this, array, name, count, height, width, staged)
  type(attempt), intent(inout) :: this
  type(spargo_array), intent(in), target, optional :: array
  character(*), intent(in) :: name
  integer(c_int64_t), intent(in) :: count
  integer, intent(in) :: height, width
  type(staging), intent(out), target :: staged
  integer, parameter :: WORDS_IN(SPARGO_REAL32:SPARGO_COMPLEX128) = [1, 2, 2, 4]
  type(staging), target :: given
  integer(c_int32_t), pointer :: theirs(:, :, :, :), ours(:, :, :, :)
  integer(c_int64_t) :: words, total, block, word
  integer :: row, column
  if (.not. present(array)) return
  staged%array = array
  call check_array(this, array, name, count * height * width)
  if (count <= 0 .or. min(height, width) <= 1 .or. .not. c_associated(array%data)) return
  if (array%type < SPARGO_REAL32 .or. array%type > SPARGO_COMPLEX128) return
  words = WORDS_IN(array%type)
  total = words * height * width * count
  call reserve(this, name, (total + 1) / 2, given)
  call reserve(this, name, (total + 1) / 2, staged)
  call move_bytes(this, name, array%space, given%array%data, array%data, 4 * total)
  if (.not. is_well(this)) return
  staged%array%type = array%type
  call c_f_pointer(given%array%data, theirs, [integer(c_int64_t) :: words, height, width, count])
  call c_f_pointer(staged%array%data, ours, [integer(c_int64_t) :: words, width, height, count])
  do block = 1, count
    do row = 1, height
      do column = 1, width
        do word = 1, words
          ours(word, column, row, block) = theirs(word, row, column, block)
        end do
      end do
    end do
  end do
end subroutine

! Room for a complex number for each column of x.
subroutine stage_sums(this, array, name, x, staged)
  type(attempt), intent(inout) :: this
  type(spargo_array), intent(in), target :: array
  character(*), intent(in) :: name
  type(spargo_vector), intent(in) :: x
  type(staging), intent(out), target :: staged
  integer(c_int64_t) :: sizes(2)
  integer(c_int) :: type, columns
  call measure_vector(x, sizes, type, columns)
  if (type >= SPARGO_COMPLEX64 .and. array%type < SPARGO_COMPLEX64) &
    call refuse(this, name, "is real, and the vector is complex")
  call check_array(this, array, name, int(columns, c_int64_t))
  call reserve(this, name, 2_c_int64_t * columns, staged)
  staged%array%type = SPARGO_COMPLEX128
end subroutine

subroutine give_results(this, staged, array, name)
  type(attempt), intent(inout) :: this
  type(staging), intent(in), target :: staged
  type(spargo_array), intent(in), target :: array
  character(*), intent(in) :: name
  real(c_double), allocatable, target :: wide(:)
  real(c_float), allocatable, target :: narrow(:)
  integer :: step
  step = merge(2, 1, staged%array%type == SPARGO_COMPLEX128 .and. array%type < SPARGO_COMPLEX64)
  allocate (wide, source=transfer(staged%words(::step), [0.0_c_double]))
  if (array%type == SPARGO_REAL64 .or. array%type == SPARGO_COMPLEX128) then
    call move_bytes(this, name, array%space, array%data, c_loc(wide), 8 * staged%count / step)
  else
    narrow = narrowed(wide)
    call move_bytes(this, name, array%space, array%data, c_loc(narrow), 4 * staged%count / step)
  end if
end subroutine
