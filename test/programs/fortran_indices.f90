! Indices count from 1 in each family of calls. Each rank owns 4 of n.
program fortran_indices
  use fortran_support
  implicit none
  type(spargo_layout) :: even
  integer :: n, first, last

  call start()
  n = 4 * ranks
  call spargo_layout_create(context, n, 1, even)
  call spargo_layout_get_range(even, first, last)
  call expect(first == 4 * rank + 1 .and. last == 4 * rank + 4, "an inclusive range")
  call lists()
  call owners()
  call boxes()
  call ghosts()
  call scatter_and_gather()
  call rows_and_slots()
  call blocks()
  call constraints_and_selection()
  call a_matrix_from_c()
  call spargo_layout_destroy(even)
  call finish()

contains

  subroutine a_matrix_from_c()
    interface
      integer(c_int) function create(rows, columns, type, settings, matrix) &
        bind(c, name="spargo_matrix_create")
        import
        type(c_ptr), value :: rows, columns, settings
        integer(c_int), value :: type
        type(c_ptr) :: matrix
      end function
      integer(c_int) function get_indexing(matrix, indexing, base) &
        bind(c, name="spargo_matrix_get_indexing")
        import
        type(c_ptr), value :: matrix
        integer(c_int) :: indexing, base
      end function
    end interface
    type(spargo_matrix) :: a
    complex(real64) :: wanted(4, n)
    integer :: slot, indexing, base
    call expect(create(even%address, even%address, SPARGO_REAL64, c_null_ptr, a%address) == 0, "C")
    call spargo_matrix_insert_triplets(a, 4, span(first, last), span(first, last), &
      spread(2.0, 1, 4))
    call spargo_matrix_insert_triplets(a, 2, [first, first + 1], [last, last], [5.0, 7.0])
    call spargo_matrix_assemble(a)
    call spargo_matrix_constrain(a, SPARGO_CONSTRAIN_ROWS, 1, first)
    wanted = 0
    do slot = 1, 4
      wanted(slot, first + slot - 1) = 2
    end do
    wanted(2, last) = 7
    call expect(all(dense(a) == wanted), "entries and constraints from 1 in a matrix from C")
    call spargo_matrix_find_slots(a, 1, first, first, slot)
    call expect(slot == 1, "its first slot")
    call spargo_matrix_insert_triplets(a, 1, n + 1, 1, 1.0)
    call spargo_matrix_assemble(a, status)
    call expect_refusal("counting from 1")
    call expect(get_indexing(a%address, indexing, base) == 0, "its indexing")
    call expect(indexing == SPARGO_INDICES_GLOBAL .and. base == 0, "that C still counts from 0")
    call spargo_matrix_destroy(a)
  end subroutine

  ! The indices are dealt like cards, and held backwards.
  subroutine lists()
    type(spargo_layout) :: layout
    integer :: mine(4), local(n), holders(n), kind
    integer(int64) :: global(4)
    mine = rank + 1 + ranks * [3, 2, 1, 0]
    do kind = 1, 3
      if (kind == 1) call spargo_layout_create_from_indices(context, 4, mine, 1, layout)
      if (kind == 2) call spargo_layout_create_from_indices(context, 4, int(mine, int64), 1, layout)
      if (kind == 3) call spargo_layout_create_from_indices(context, 4, on_device(mine), 1, layout)
      call spargo_layout_to_global(layout, 4, span(1, 4), global)
      call expect(all(global == mine), "to_global gives the list")
      call spargo_layout_to_local(layout, n, span(1, n), local)
      call expect(all(local(mine) == span(1, 4)), "to_local gives places in the list")
      call expect(count(local == -1) == n - 4, "-1 for what is not found")
      call spargo_layout_find_owners(layout, n, span(1, n), holders, local)
      call expect(all(holders == mod(span(0, n - 1), ranks)), "owners count from 0")
      call expect(all(local == 4 - span(0, n - 1) / ranks), "their local indices from 1")
      call spargo_layout_destroy(layout)
    end do

    call spargo_layout_to_global(even, 1, 0, global, status)
    call expect_refusal("`local` holds 0, and indices count from 1")
    call spargo_layout_to_local(even, 1, n + 1, local, status)
    call expect_refusal("(this message counts from 0)")

    ! Every rank hears of a fault on one.
    call spargo_layout_create_from_indices(context, 4, mine(:merge(3, 4, rank == 0)), 1, layout, &
                                           status)
    call expect_refusal("`indices`")
    call expect(spargo_is_null(layout), "no layout after a failure")
    call spargo_layout_find_owners(even, 1, merge(0, 1, rank == 0), holders, local, status)
    call expect_refusal("`global`")
  end subroutine

  subroutine owners()
    type(spargo_layout) :: layout
    integer :: global(4)
    call spargo_layout_create_from_owners(context, first, 4, spread(ranks - 1 - rank, 1, 4), 1, &
                                          layout)
    call spargo_layout_to_global(layout, 4, span(1, 4), global)
    call expect(all(global == span(n + 1 - last, n + 1 - first)), "the mirrored rank's indices")
    call spargo_layout_destroy(layout)

    call spargo_layout_create_from_count(context, merge(5, 0, rank == 0), 1, layout)
    call spargo_layout_get_range(layout, global(1), global(2))
    call expect(all(global(:2) == [merge(1, 6, rank == 0), 5]), "an empty range has last < first")
    call spargo_layout_destroy(layout)
  end subroutine

  subroutine boxes()
    type(spargo_layout) :: layout
    integer :: low(3), high(2)
    low = 99
    call spargo_layout_create_from_grid(context, 2, [n, 5], [ranks, 1], 1, layout)
    call spargo_layout_get_box(layout, low, high)
    call expect(all(low == [first, 1, 99]) .and. all(high == [last, 5]), "an inclusive box")
    call spargo_layout_get_box(layout, low(:1), high, status)
    call expect_refusal("`first` has a size of 1, and the call needs 2")
    call spargo_layout_destroy(layout)
    call spargo_layout_create_from_grid(context, 1, [int(n, int64)], block_size=1, layout=layout)
    call spargo_layout_get_box(layout, low, high)
    call expect(low(1) == first .and. high(1) == last, "a box with no parts given")
    call spargo_layout_destroy(layout)
  end subroutine

  ! The ghost is the next rank's first index.
  subroutine ghosts()
    type(spargo_layout) :: layout
    type(spargo_halo) :: halo
    type(spargo_matrix) :: a
    type(spargo_array) :: owned, received
    complex(real64), allocatable :: entries(:, :)
    integer :: next, extra, local(1)
    integer, target :: field(5)
    next = mod(last, n) + 1
    extra = min(ranks - 1, 1)
    call spargo_layout_create_with_ghosts(even, extra, spread(next, 1, extra), layout)
    call spargo_layout_to_local(layout, 1, [next], local)
    call expect(local(1) == merge(5, 1, ranks > 1), "a ghost follows the owned indices")

    call spargo_halo_create(layout, SPARGO_INT32, 1, halo)
    field = [span(first, last), 0]
    owned = on_device(field(:4))
    received = on_device(field(5:))
    call spargo_halo_begin(halo, SPARGO_HALO_FORWARD, owned, received)
    call spargo_halo_end(halo)
    call expect(all(from_device(received, 1) == next * extra), "the ghost's value")
    call spargo_halo_begin(halo, SPARGO_HALO_FORWARD, field(:3), field(5:), status)
    call expect_refusal("`owned` has a size of 3, and the call needs 4")
    if (index(settings, "cpu") > 0) then
      call spargo_halo_begin(halo, SPARGO_HALO_FORWARD, field(:4), field(5:))
      call spargo_halo_end(halo)
      call expect(field(5) == next * extra, "the ghost's value in an ordinary array")
    end if
    call spargo_halo_destroy(halo)

    call spargo_matrix_create(layout, layout, SPARGO_REAL64, "", a)
    call spargo_matrix_set_indexing(a, SPARGO_INDICES_LOCAL)
    call spargo_matrix_insert_triplets(a, 1, 4, local, 7.0)
    call spargo_matrix_assemble(a)
    allocate (entries, source=dense(a))
    call expect(entries(4, next) == 7 .and. count(entries /= 0) == 1, "local indices in a matrix")
    call spargo_matrix_destroy(a)
    call spargo_layout_destroy(layout)
  end subroutine

  subroutine scatter_and_gather()
    type(spargo_vector) :: x
    real(real64), target :: values(4)
    call spargo_vector_create(even, SPARGO_REAL64, 1, x)
    call spargo_vector_scatter(x, 2, [4, 1], [40.0, 10.0])
    call spargo_vector_get_values(x, values)
    call expect(all(values == [10, 0, 0, 40]), "a scatter")
    call spargo_vector_gather(x, 3, [4_int64, 4_int64, 1_int64], values)
    call expect(all(values(:3) == [40, 40, 10]), "a gather")
    call spargo_vector_gather(x, 2, on_device([1, 4]), spargo_host_array(values))
    call expect(all(values(:2) == [10, 40]), "a gather at device indices")
    call spargo_vector_gather(x, 1, spargo_host_array(values), spargo_host_array(values), status)
    call expect_refusal("`indices` must hold integers")
    call spargo_vector_gather(x, 1, spargo_array(type=SPARGO_INT32), spargo_host_array(values), &
                              status)
    call expect_refusal("`indices` is null")
    call spargo_vector_destroy(x)
  end subroutine

  subroutine rows_and_slots()
    type(spargo_matrix) :: a
    type(spargo_array) :: lent, found
    integer :: offsets(5), columns(4), slots(3)
    real(real64), target :: values(4)
    call spargo_matrix_create(even, even, SPARGO_REAL64, "", a)
    call spargo_matrix_insert_rows(a, [1, 3, 3, 4, 5], [n, 1, first], status=status)
    call expect_refusal("`columns` has a size of 3, and the call needs 4")
    call spargo_matrix_insert_rows(a, [1, 3, 3, 4, 5], [n, 1, first, last], [2.0, 1.0, 3.0, 4.0])
    call spargo_matrix_assemble(a)
    call spargo_matrix_get_rows(a, offsets, columns, values)
    call expect(all(offsets == [1, 3, 3, 4, 5]), "offsets")
    call expect(all(columns == [1, n, first, last]) .and. all(values == span(1, 4)), "columns")

    call spargo_matrix_find_slots(a, 3, first + [3, 1, 0], [last, 1, 1], slots)
    call spargo_matrix_borrow(a, lent)
    call spargo_memory_copy(context, c_loc(values), lent%data, 32)
    call spargo_matrix_give_back(a)
    call expect(slots(2) == -1 .and. all(values(slots([1, 3])) == [4, 1]), "slots index the values")
    found = on_device([0, 0, 0])
    call spargo_matrix_find_slots(a, 3, on_device(first + [3, 1, 0]), on_device([last, 1, 1]), &
                                  found)
    call expect(all(from_device(found, 3) == slots), "slots on the device")

    call spargo_matrix_insert_triplets(a, 1, [first], [0], [1.0])
    call spargo_matrix_assemble(a, status)
    call expect_refusal("counting from 1")
    call spargo_matrix_destroy(a)

    call spargo_matrix_create(even, even, SPARGO_REAL64, "", a)
    call spargo_matrix_insert_triplets(a, 2, [first, -1], [n, 1])
    call spargo_matrix_insert_triplets(a, 1, on_device([last]), on_device([1]))
    call spargo_matrix_assemble(a)
    call spargo_matrix_get_rows(a, offsets, columns, values)
    call expect(all(offsets == [1, 2, 2, 2, 3]) .and. all(columns(:2) == [n, 1]), "a pattern alone")
    call spargo_matrix_destroy(a)
  end subroutine

  ! Two blocks of 2 by 3, in Fortran's order.
  subroutine blocks()
    type(spargo_matrix) :: a
    complex(real64), target :: values(2, 3, 2), wanted(4, n)
    type(c_ptr) :: memory
    integer, parameter :: columns(3, 2) = reshape([1, 2, 4, 4, 3, 1], [3, 2])
    integer :: kind
    values = reshape(cmplx(span(1, 12), -span(1, 12), real64), shape(values))
    wanted = 0
    wanted(1:2, columns(:, 1)) = values(:, :, 1)
    wanted(3:4, columns(:, 2)) = values(:, :, 2)
    call spargo_memory_allocate(context, 16 * 12, memory)
    call spargo_memory_copy(context, memory, c_loc(values), 16 * 12)
    call spargo_matrix_create(even, even, SPARGO_COMPLEX128, "", a)
    do kind = 1, 4
      if (kind > 2) wanted = real(wanted)
      select case (kind)
      case (1)
        call spargo_matrix_insert_blocks(a, 2, 2, 3, span(first, last), columns, values)
      case (2)
        call spargo_matrix_insert_blocks(a, 2, 2, 3, on_device(span(first, last)), &
          on_device([columns]), spargo_device_array(memory, SPARGO_COMPLEX128))
      case (3)
        call spargo_matrix_insert_blocks(a, 2, 2, 3, span(first, last), columns, real(values))
      case (4)
        call spargo_matrix_insert_blocks(a, 2, 2, 3, span(first, last), columns, &
                                         real(values, real32))
      end select
      call spargo_matrix_assemble(a)
      call expect(all(dense(a) == wanted), "blocks run down their columns")
    end do
    call spargo_matrix_destroy(a)
  end subroutine

  subroutine constraints_and_selection()
    type(spargo_matrix) :: a, chosen
    complex(real64) :: wanted(2, n)
    a = laplacian(even, SPARGO_REAL64)
    call spargo_matrix_constrain(a, SPARGO_CONSTRAIN_ROWS, 1, [1])
    call spargo_matrix_create_row_selection(a, 2, [n, 1], "", chosen)
    wanted = 0
    wanted(1, n - 1:) = [-1, 2]
    wanted(2, 1) = 2
    call expect(all(dense(chosen) == wanted), "the last row, and the constrained first")

    ! A matrix that a call derives counts from 1 too.
    call spargo_matrix_insert_triplets(chosen, 1, [2 * rank + 1], [n], [5.0])
    call spargo_matrix_assemble(chosen)
    wanted = 0
    wanted(1, n) = 5
    call expect(all(dense(chosen) == wanted), "an insertion into a derived matrix")
    call spargo_matrix_destroy(chosen)

    ! The first rank lists the last two columns, reversed.
    call spargo_matrix_create_submatrix(a, 1, [n], merge(2, 0, rank == 0), [n, n - 1], "", chosen)
    call expect(all(dense(chosen) == reshape([2, -1], [1, 2])), "a submatrix")
    call spargo_matrix_scale(a, 3)
    call spargo_matrix_refresh_submatrix(a, chosen)
    call expect(all(dense(chosen) == reshape([6, -3], [1, 2])), "its new values")
    call spargo_matrix_destroy(chosen)
    call spargo_matrix_destroy(a)
  end subroutine

end program
