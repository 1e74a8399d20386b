! What the Fortran test programs share. Their first argument is the context's settings.
module fortran_support
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit, int64, real32, real64
  use mpi_f08
  use spargo
  implicit none

  type(spargo_context) :: context
  character(200) :: settings
  integer :: rank, ranks, status
  integer, private :: checks = 0

contains

  subroutine start()
    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    call get_command_argument(1, settings)
    call spargo_context_create(MPI_COMM_WORLD, settings, context)
  end subroutine

  subroutine finish()
    call spargo_context_destroy(context)
    call MPI_Finalize()
    if (rank == 0) print "(i0, a)", checks, " checks passed"
  end subroutine

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    checks = checks + 1
    if (holds) return
    write (error_unit, "(a, i0, 2a)") "rank ", rank, " expected: ", what
    error stop 9
  end subroutine

  ! Of the call that last set `status`.
  subroutine expect_refusal(words)
    character(*), intent(in) :: words
    character(:), allocatable :: message
    message = spargo_last_error()
    call expect(status == SPARGO_BAD_INPUT, "a refusal that says " // words)
    call expect(index(message, words) > 0, "'" // words // "' in: " // message)
  end subroutine

  integer function reported(report, key)
    type(spargo_report), intent(in) :: report
    character(*), intent(in) :: key
    call spargo_report_get_integer(report, key, reported)
  end function

  pure function span(first, last)
    integer, intent(in) :: first, last
    integer :: span(last - first + 1), i
    span = [(i, i = first, last)]
  end function

  ! A copy of default integers in the backend's memory, which ends with the context.
  type(spargo_array) function on_device(numbers)
    integer, intent(in), target, contiguous :: numbers(:)
    type(c_ptr) :: memory
    call spargo_memory_allocate(context, 4 * size(numbers), memory)
    call spargo_memory_copy(context, memory, c_loc(numbers), 4 * size(numbers))
    on_device = spargo_device_array(memory, SPARGO_INT32)
  end function

  function from_device(array, count) result(numbers)
    type(spargo_array), intent(in) :: array
    integer, intent(in) :: count
    integer, target :: numbers(count)
    call spargo_memory_copy(context, c_loc(numbers), array%data, 4 * count)
  end function

  ! The stencil (-1, 2, -1) over a layout of ranges.
  type(spargo_matrix) function laplacian(layout, type) result(a)
    type(spargo_layout), intent(in) :: layout
    integer, intent(in) :: type
    integer :: first, last, total, i
    call spargo_layout_get_range(layout, first, last)
    call spargo_layout_get_sizes(layout, global_size=total)
    call spargo_matrix_create(layout, layout, type, matrix=a)
    do i = first, last
      call spargo_matrix_insert_triplets(a, 3, [i, i, i], &
        [merge(i - 1, -1, i > 1), i, merge(i + 1, -1, i < total)], [-1.0, 2.0, -1.0])
    end do
    call spargo_matrix_assemble(a)
  end function

  ! This rank's rows.
  function dense(a) result(entries)
    type(spargo_matrix), intent(in) :: a
    complex(real64), allocatable :: entries(:, :), values(:)
    integer(int64), allocatable :: offsets(:)
    integer, allocatable :: indices(:)
    type(spargo_layout) :: rows, columns
    integer :: height, width, count, i
    call spargo_matrix_get_shape(a, rows, columns)
    call spargo_layout_get_sizes(rows, height)
    call spargo_layout_get_sizes(columns, global_size=width)
    count = reported(spargo_matrix_report(a), "local_entries")
    allocate (entries(height, width), offsets(height + 1), indices(count), values(count))
    call spargo_matrix_get_rows(a, offsets, indices, values)
    entries = 0
    do i = 1, height
      entries(i, indices(offsets(i):offsets(i + 1) - 1)) = values(offsets(i):offsets(i + 1) - 1)
    end do
  end function

end module
