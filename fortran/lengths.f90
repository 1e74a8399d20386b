! How many items a call needs in an array. A null handle gives 0, and is left for C to refuse.

integer(c_int64_t) function reported(report, key)
  type(c_ptr), intent(in) :: report
  character(*), intent(in) :: key
  integer(c_int64_t), target :: number
  if (c_report_get_integer(report, terminated(key), c_loc(number)) /= SPARGO_SUCCESS) number = 0
  reported = number
end function

! The local size and the global one.
function sizes_of(layout) result(sizes)
  type(c_ptr), intent(in) :: layout
  integer(c_int64_t) :: sizes(2)
  integer(c_int64_t), target :: local, global
  sizes = 0
  if (c_layout_get_sizes(layout, c_loc(local), c_loc(global), c_null_ptr) /= SPARGO_SUCCESS) return
  sizes = [local, global]
end function

integer(c_int64_t) function owned_in(layout)
  type(spargo_layout), intent(in) :: layout
  integer(c_int64_t) :: sizes(2)
  sizes = sizes_of(layout%address)
  owned_in = sizes(1)
end function

integer(c_int64_t) function ghosts_in(layout)
  type(spargo_layout), intent(in) :: layout
  integer(c_int64_t), target :: count
  if (c_layout_get_ghost_count(layout%address, c_loc(count)) /= SPARGO_SUCCESS) count = 0
  ghosts_in = count
end function

integer(c_int64_t) function axes_in(layout)
  type(spargo_layout), intent(in) :: layout
  integer(c_int64_t), target :: first(3), after(3)
  first = -1
  if (c_layout_get_box(layout%address, c_loc(first), c_loc(after)) /= SPARGO_SUCCESS) first = -1
  axes_in = count(first >= 0)
end function

subroutine measure_vector(vector, sizes, type, columns)
  type(spargo_vector), intent(in) :: vector
  integer(c_int64_t), intent(out) :: sizes(2)
  integer(c_int), intent(out), target :: type, columns
  type(c_ptr), target :: layout
  sizes = 0
  type = SPARGO_REAL64
  columns = 0
  if (c_vector_get_shape(vector%address, c_loc(layout), c_loc(type), c_loc(columns)) == 0) &
    sizes = sizes_of(layout)
end subroutine

integer(c_int64_t) function columns_in(vector)
  type(spargo_vector), intent(in) :: vector
  integer(c_int64_t) :: sizes(2)
  integer(c_int) :: type, columns
  call measure_vector(vector, sizes, type, columns)
  columns_in = columns
end function

integer(c_int64_t) function length_of(vector)
  type(spargo_vector), intent(in) :: vector
  integer(c_int64_t) :: sizes(2)
  integer(c_int) :: type, columns
  call measure_vector(vector, sizes, type, columns)
  length_of = sizes(1) * columns
end function

integer(c_int64_t) function length_on_root(vector, root)
  type(spargo_vector), intent(in) :: vector
  integer, intent(in) :: root
  integer(c_int64_t) :: sizes(2)
  integer(c_int) :: type, columns
  length_on_root = 0
  if (spargo_is_null(vector) .or. .not. c_associated(vector%context)) return
  if (reported(c_context_report(vector%context), "rank") /= root) return
  call measure_vector(vector, sizes, type, columns)
  length_on_root = sizes(2) * columns
end function

integer(c_int64_t) function rows_in(matrix)
  type(spargo_matrix), intent(in) :: matrix
  type(c_ptr), target :: rows
  integer(c_int64_t) :: sizes(2)
  sizes = 0
  if (c_matrix_get_shape(matrix%address, c_loc(rows), c_null_ptr, c_null_ptr) == SPARGO_SUCCESS) &
    sizes = sizes_of(rows)
  rows_in = sizes(1)
end function

integer(c_int64_t) function entries_in(matrix)
  type(spargo_matrix), intent(in) :: matrix
  entries_in = reported(c_matrix_report(matrix%address), "local_entries")
end function

! The entries that CSR offsets reach, where the host can read that.
integer(c_int64_t) function entries_listed(matrix, offsets)
  type(spargo_matrix), intent(in) :: matrix
  type(spargo_array), intent(in) :: offsets
  integer(c_int32_t), pointer :: narrow(:)
  integer(c_int64_t), pointer :: wide(:)
  integer(c_int64_t) :: last
  entries_listed = 0
  last = rows_in(matrix) + 1
  if (last == 1 .or. offsets%length < last .or. offsets%space /= SPARGO_HOST) return
  if (.not. c_associated(offsets%data)) return
  if (offsets%type == SPARGO_INT32) then
    call c_f_pointer(offsets%data, narrow, [last])
    entries_listed = narrow(last) - 1_c_int64_t
  else if (offsets%type == SPARGO_INT64) then
    call c_f_pointer(offsets%data, wide, [last])
    entries_listed = wide(last) - 1
  end if
end function

subroutine measure_halo(halo, owned_length, ghosts_length)
  type(spargo_halo), intent(inout) :: halo
  integer(c_int64_t), intent(in) :: owned_length, ghosts_length
  halo%owned_length = owned_length
  halo%ghosts_length = ghosts_length
end subroutine

! Of a matrix that is `rows` by `columns` once `transpose` is applied.
pure integer(c_int64_t) function dense_length(transpose, rows, columns, leading)
  integer, intent(in) :: transpose
  integer(c_int64_t), intent(in) :: rows, columns, leading
  dense_length = (columns - 1) * leading + rows
  if (transpose /= SPARGO_NO_TRANSPOSE) dense_length = (rows - 1) * leading + columns
  if (min(rows, columns) <= 0) dense_length = 0
end function

pure integer(c_int64_t) function triangle_length(side, m, n, leading)
  integer, intent(in) :: side
  integer(c_int64_t), intent(in) :: m, n, leading
  integer(c_int64_t) :: order
  order = merge(m, n, side == SPARGO_LEFT)
  triangle_length = dense_length(SPARGO_NO_TRANSPOSE, order, order, leading)
end function

pure integer(c_int64_t) function strided_length(transpose, plain, transposed, increment)
  integer, intent(in) :: transpose
  integer(c_int64_t), intent(in) :: plain, transposed, increment
  integer(c_int64_t) :: items
  items = merge(plain, transposed, transpose == SPARGO_NO_TRANSPOSE)
  strided_length = dense_length(SPARGO_NO_TRANSPOSE, 1_c_int64_t, items, abs(increment))
end function
