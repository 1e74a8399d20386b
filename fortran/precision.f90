! Changes of precision, which must not meet the caller's floating-point traps or raise its flags.
! `volatile` keeps each between the two calls of the C library.

real(c_double) function widened(number)
  class(*), intent(in) :: number
  real(c_float), volatile :: narrow
  integer(c_int64_t), volatile :: whole
  real(c_double), volatile :: wide
  integer(c_int64_t) :: environment(ENVIRONMENT_WORDS)
  integer(c_int) :: ignored
  ignored = c_feholdexcept(environment)
  select type (number)
  type is (real(c_float))
    narrow = number
    wide = narrow
  type is (integer(c_int64_t))
    whole = number
    wide = real(whole, c_double)
  end select
  ignored = c_fesetenv(environment)
  widened = wide
end function

impure elemental real(c_float) function narrowed(number)
  real(c_double), intent(in) :: number
  real(c_double), volatile :: wide
  real(c_float), volatile :: narrow
  integer(c_int64_t) :: environment(ENVIRONMENT_WORDS)
  integer(c_int) :: ignored
  ignored = c_feholdexcept(environment)
  wide = number
  narrow = real(wide, c_float)
  ignored = c_fesetenv(environment)
  narrowed = narrow
end function
