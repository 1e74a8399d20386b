! Numbers and arrays of every type, rank and stride reach the library and come back.
program fortran_values
  use fortran_support
  implicit none
  type(spargo_layout) :: layout
  integer :: type

  call start()
  call spargo_layout_create_from_count(context, 3, 1, layout)
  do type = SPARGO_REAL32, SPARGO_COMPLEX128
    call solve_in(type)
  end do
  call numbers()
  call sections()
  call whole_vectors()
  call memory_in_place()
  call dense_products()
  call spargo_layout_destroy(layout)
  call finish()

contains

  ! Each type solves for two columns, through arrays of its own.
  subroutine solve_in(type)
    integer, intent(in) :: type
    type(spargo_matrix) :: a
    type(spargo_vector) :: x, b
    type(spargo_solver) :: solver
    complex(real64) :: wanted(3, 2), z(3, 2)
    complex(real32) :: c(3, 2)
    real(real64) :: d(3, 2)
    real(real32) :: s(3, 2)
    integer :: found, columns
    wanted = reshape(cmplx(span(1, 6) + rank, merge(1, 0, type > SPARGO_REAL64), real64), [3, 2])
    a = laplacian(layout, type)
    call spargo_vector_create(layout, type, 2, x)
    call spargo_vector_create(layout, type, 2, b)
    call spargo_vector_get_shape(x, type=found, columns=columns)
    call expect(found == type .and. columns == 2, "the vector's shape")
    if (type == SPARGO_REAL32) call spargo_vector_set_values(x, real(wanted, real32))
    if (type == SPARGO_REAL64) call spargo_vector_set_values(x, real(wanted))
    if (type == SPARGO_COMPLEX64) call spargo_vector_set_values(x, cmplx(wanted, kind=real32))
    if (type == SPARGO_COMPLEX128) call spargo_vector_set_values(x, wanted)
    call spargo_matrix_multiply(a, SPARGO_NO_TRANSPOSE, 2, x, 0, b)
    call spargo_vector_fill(x, 0)
    call spargo_solver_create(spargo_matrix_operator(a), "method=cg precond=jacobi", solver)
    call spargo_solver_solve(solver, b, x)
    select case (type)
    case (SPARGO_REAL32)
      call spargo_vector_get_values(x, s)
      z = s
    case (SPARGO_REAL64)
      call spargo_vector_get_values(x, d)
      z = d
    case (SPARGO_COMPLEX64)
      call spargo_vector_get_values(x, c)
      z = c
    case default
      call spargo_vector_get_values(x, z)
    end select
    call expect(maxval(abs(z - 2 * wanted)) < merge(1e-3, 1e-9, mod(type, 2) == 0), "the solution")
    call spargo_solver_destroy(solver)
    call spargo_vector_destroy(x)
    call spargo_vector_destroy(b)
    call spargo_matrix_destroy(a)
  end subroutine

  subroutine numbers()
    type(spargo_vector) :: x
    type(spargo_layout) :: large
    complex(real64) :: z(2)
    complex(real32) :: c(2)
    real(real64) :: d(2)
    real(real32) :: s(2)
    integer(int64) :: wide
    integer :: narrow
    call spargo_vector_create(layout, SPARGO_COMPLEX128, 2, x)
    call spargo_vector_fill(x, (1.0, 2.0))
    call spargo_vector_scale(x, (0.0_real64, 1.0_real64))
    call spargo_vector_scale(x, 0.5)
    call spargo_vector_scale(x, 4.0_real64)
    call spargo_vector_scale(x, -1_int64)
    call spargo_vector_sum(x, z)
    call spargo_vector_sum(x, c)
    call expect(all(z == 3 * ranks * (4, -2)) .and. all(c == z), "numbers of every kind")
    call spargo_vector_dot(x, x, d, status)
    call expect_refusal("`results` is real, and the vector is complex")
    call spargo_vector_sum(x, z(1), status)
    call expect_refusal("`results` has a size of 1, and the call needs 2")
    call spargo_vector_fill(x, "one", status)
    call expect_refusal("spargo_vector_fill: `value` is not a number")
    call spargo_vector_destroy(x)

    call spargo_vector_create(layout, SPARGO_REAL64, 2, x)
    call spargo_vector_set_values(x, [1.0, 2.0, 3.0, -4.0, 0.0, 0.0])
    call spargo_vector_dot(x, x, d)
    call spargo_vector_dot(x, x, s)
    call expect(all(d == ranks * [14, 16]) .and. all(s == d), "real dot products")
    call spargo_vector_norm(x, SPARGO_VECTOR_NORM_MAXIMUM, d)
    call spargo_vector_minimum(x, s)
    call expect(all(d == [3, 4]) .and. all(s == [1, -4]), "a result for each column")
    call spargo_vector_set_values(x, d, status)
    call expect_refusal("`values` has a size of 2, and the call needs 6")
    call spargo_vector_destroy(x)

    call spargo_layout_create(context, 10.0, 1, large, status)
    call expect_refusal("`global_size` must be an integer")
    call spargo_layout_create_from_count(context, 2000000000_int64, 1, large)
    call spargo_layout_get_sizes(large, narrow, wide)
    call expect(narrow == 2000000000 .and. wide == 2000000000_int64 * ranks, "sizes of both kinds")
    if (ranks > 1) then
      call spargo_layout_get_sizes(large, global_size=narrow, status=status)
      call expect_refusal("`global_size` cannot hold 6000000000")
    end if
    call spargo_layout_to_global(large, 1, 2000000000, narrow, status)
    if (rank > 0) call expect_refusal("`global` cannot hold")
    call spargo_layout_destroy(large)
  end subroutine

  subroutine sections()
    type :: node
      real(real64) :: pressure, density
    end type
    type(node) :: nodes(3)
    type(spargo_vector) :: x
    real(real64) :: table(2, 3)
    nodes%pressure = [1, 2, 3]
    nodes%density = -1
    table = 0
    call spargo_vector_create(layout, SPARGO_REAL64, 1, x)
    call spargo_vector_set_values(x, nodes%pressure)
    call spargo_vector_get_values(x, table(2, 3:1:-1))
    call expect(all([table] == [0, 3, 0, 2, 0, 1]), "a component goes in, and a section comes out")
    call spargo_vector_destroy(x)
  end subroutine

  subroutine whole_vectors()
    type(spargo_vector) :: x
    real(real64), allocatable :: whole(:)
    real(real64) :: mine(3)
    integer :: root
    root = ranks - 1
    allocate (whole, source=real(span(1, merge(3 * ranks, 0, rank == root)), real64))
    call spargo_vector_create(layout, SPARGO_REAL64, 1, x)
    call spargo_vector_scatter_from_rank(x, root, whole)
    call spargo_vector_get_values(x, mine)
    call expect(all(mine == 3 * rank + [1, 2, 3]), "a scatter from a root that counts from 0")
    call spargo_vector_scale(x, 2)
    call spargo_vector_gather_to_rank(x, root, whole)
    call expect(all(whole == 2 * span(1, size(whole))), "a gather to it")
    call spargo_vector_gather_to_rank(x, root, mine(:2), status)
    call expect_refusal("`values`")
    call spargo_vector_destroy(x)
  end subroutine

  ! Pinned memory serves as the backend's on every backend.
  subroutine memory_in_place()
    type(spargo_vector) :: x
    type(spargo_array) :: lent
    type(c_ptr) :: memory
    real(real64), pointer, contiguous :: pinned(:, :)
    real(real64), target :: plain(3)
    integer :: stride
    call spargo_memory_allocate_pinned(context, 64, memory)
    call c_f_pointer(memory, pinned, [4, 2])
    pinned = 0
    call spargo_vector_wrap(layout, spargo_device_array(pinned), 2, 6, x, status)
    call expect_refusal("`array` has a size of 8, and the call needs 9")
    call spargo_vector_wrap(layout, spargo_device_array(pinned), 2, 4, x)
    call spargo_vector_fill(x, 7)
    call spargo_context_synchronize(context)
    call expect(all([pinned] == [7, 7, 7, 0, 7, 7, 7, 0]), "a wrapped array changes in place")
    call spargo_vector_borrow(x, lent, stride)
    call expect(c_associated(lent%data, memory) .and. stride == 4, "the borrowed address")
    call expect(lent%type == SPARGO_REAL64 .and. lent%space == SPARGO_DEVICE, "its type and space")
    call spargo_vector_give_back(x)
    call spargo_vector_destroy(x)
    call spargo_memory_free(context, memory)

    call spargo_vector_wrap(layout, plain, 1, 3, x, status)
    if (index(settings, "cpu") == 0) then
      call expect_refusal("cannot wrap host memory")
    else
      call spargo_vector_fill(x, 5)
      call expect(all(plain == 5), "an ordinary array is wrapped in place")
    end if
    call spargo_vector_destroy(x)
  end subroutine

  subroutine dense_products()
    type(spargo_stream) :: stream
    type(spargo_event) :: event
    type(spargo_array) :: a, b, c
    type(c_ptr) :: memory
    real(real32), pointer, contiguous :: m(:, :)
    real(real64) :: seconds
    logical :: done
    call spargo_memory_allocate_pinned(context, 4 * 2 * 9, memory)
    call c_f_pointer(memory, m, [2, 9])
    m = reshape(real(span(1, 18)), shape(m))
    a = spargo_device_array(m(:, 1:3))
    b = spargo_device_array(m(:, 4:6))
    c = spargo_device_array(m(:, 7:8))
    call spargo_stream_create(context, 0, stream)
    call spargo_event_create(context, event)
    call spargo_blas_gemm(stream, SPARGO_NO_TRANSPOSE, SPARGO_TRANSPOSE, 2, 2, 3, &
                          2, a, 2, b, 2, 0, c, 2)
    call spargo_event_record(event, stream)
    call spargo_event_get_elapsed(event, event, seconds)
    call spargo_event_query(event, done)
    call expect(done .and. seconds == 0, "a finished event")
    call expect(all(m(:, 7:8) == 2 * matmul(m(:, 1:3), transpose(m(:, 4:6)))), "gemm")
    call spargo_blas_gemv(stream, SPARGO_TRANSPOSE, 2, 3, 2, a, 2, b, 1, 0, c, 1)
    call spargo_blas_trmm(stream, SPARGO_LEFT, SPARGO_LOWER, SPARGO_NO_TRANSPOSE, &
                          SPARGO_UNIT_DIAGONAL, 2, 1, 3, a, 2, b, 2)
    call spargo_stream_synchronize(stream)
    call expect(all(m(:, 7) == [46, 106]) .and. m(1, 8) == 166, "gemv")
    call expect(all(m(:, 4) == [21, 66]), "trmm")
    call spargo_blas_gemv(stream, SPARGO_TRANSPOSE, 2, 3, 1, a, 2, b, 1, 0, c, -2, status)
    call expect_refusal("`y` has a size of 4, and the call needs 5")
    call spargo_blas_trsm(stream, SPARGO_RIGHT, SPARGO_LOWER, SPARGO_NO_TRANSPOSE, &
                          SPARGO_UNIT_DIAGONAL, 2, 3, 1, a, 3, b, 2, status)
    call expect_refusal("`a` has a size of 6, and the call needs 9")
    call spargo_event_destroy(event)
    call spargo_stream_destroy(stream)
  end subroutine

end program
