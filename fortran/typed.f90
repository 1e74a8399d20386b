! Describes arrays of @NAME@.

type(spargo_array) function view_@NAME@(items) result(array)
  @TYPE@, intent(in), optional, target :: items(..)
  array = host_address(c_null_ptr, SPARGO_@NAME@)
  if (.not. present(items)) return
  array%length = size(items, kind=c_int64_t)
  array%data = c_loc(nothing)
  if (array%length /= 0) array%data = c_loc(items)
  if (array%length < 0) array%length = UNKNOWN_LENGTH ! of an assumed size
end function

type(spargo_array) function host_@NAME@(items) result(array)
  @TYPE@, pointer, contiguous, intent(in) :: items(..)
  array = view_@NAME@(items)
end function

type(spargo_array) function device_@NAME@(items) result(array)
  @TYPE@, pointer, contiguous, intent(in) :: items(..)
  array = view_@NAME@(items)
  array%space = SPARGO_DEVICE
end function
