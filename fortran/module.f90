! Spargo's Fortran binding, which fortran/generate.py puts together. It needs no other module.
! The calls are those of the C headers, with indices from 1 and an optional `status` at the end.
module spargo
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none
  private

  public :: spargo_device_array, spargo_host_array, spargo_is_null, spargo_string
  @public@

  @constants@

  integer(c_int64_t), parameter :: UNKNOWN_LENGTH = huge(0_c_int64_t)
  integer, parameter :: ENVIRONMENT_WORDS = 16 ! room for C's fenv_t

  ! An array by its address, as C takes it. Its length is known if it was made from a Fortran array.
  type, public :: spargo_array
    type(c_ptr) :: data = c_null_ptr
    integer :: type = SPARGO_REAL64
    integer :: space = SPARGO_HOST
    integer(c_int64_t), private :: length = UNKNOWN_LENGTH
  end type

  type, bind(c) :: c_array
    type(c_ptr) :: data
    integer(c_int) :: type, space
  end type

  ! Interoperable types that are written alike are one type, so this is that of mpi_f08.
  type, bind(c) :: MPI_Comm
    integer(c_int) :: MPI_VAL
  end type

  type, bind(c) :: monitor_link
    type(c_funptr) :: function
    type(c_ptr) :: user
  end type

  ! A handle knows its context, since device arrays are copied through that.
  type :: handle_base
    type(c_ptr) :: address = c_null_ptr
    type(c_ptr), private :: context = c_null_ptr
  end type

  @handles@

  ! One call on its way through the binding.
  type :: attempt
    integer :: status = SPARGO_SUCCESS
    type(c_ptr) :: context = c_null_ptr
    logical :: is_shifted = .false. ! C has been given indices that count from 0
    integer(c_int) :: borrowed_indexing = -1 ! of a matrix that otherwise counts from 0
    character(:), allocatable :: refusal
  end type

  ! What C gets in place of an array that it cannot take as it is.
  type :: staging
    type(spargo_array) :: array
    integer(c_int64_t) :: count = 0
    integer(c_int64_t), allocatable :: words(:)
  end type

  ! The address of every empty array, since a null one means that an array is left out.
  integer(c_int64_t), target, save :: nothing(2) = 0

  ! Stands in for the library's last message, unless it is blank.
  character(2200), save :: own_message = ""
  !$omp threadprivate(own_message)

  abstract interface
    @callbacks@
  end interface

  interface
    @calls@

    function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
      integer(c_size_t) :: c_strlen
    end function

    function c_memmove(target, source, bytes) bind(c, name="memmove")
      import
      type(c_ptr), value :: target, source
      integer(c_size_t), value :: bytes
      type(c_ptr) :: c_memmove
    end function

    function c_feholdexcept(environment) bind(c, name="feholdexcept")
      import
      integer(c_int64_t), intent(out) :: environment(*)
      integer(c_int) :: c_feholdexcept
    end function

    function c_fesetenv(environment) bind(c, name="fesetenv")
      import
      integer(c_int64_t), intent(in) :: environment(*)
      integer(c_int) :: c_fesetenv
    end function
  end interface

  interface spargo_context_create
    module procedure context_from_integer, context_from_type
  end interface

  @generics@

contains

  @attempts@

  @precision@

  @conversions@

  @lengths@

  @staging@

  @typed@

  @by_hand@

  @procedures@

end module
