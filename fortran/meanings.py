"""What a Fortran caller needs to know of the C calls, and their declarations do not say.

Calls are named without `spargo_`. Lengths and statements are Fortran, in which `NAME_c` is the
argument NAME as C gets it.
"""

from typing import NamedTuple

INTEGERS = ("int32", "int64")
REALS = ("real64", "real32")
SCALARS = (*REALS, "complex64", "complex128")


class Role(NamedTuple):
    """How an array crosses. It is lent to C as it is, unless it needs a copy."""

    types: tuple[str, ...]
    is_output: bool = False
    is_kept: bool = False  # used after the call returns
    before: str = ""  # the procedure that makes the copy
    after: str = ""  # and the one that brings it back


VALUES = Role(SCALARS)
VALUES_OUT = Role(SCALARS, is_output=True)
KEPT_VALUES = Role(SCALARS, is_kept=True)
KEPT_ITEMS = Role(SCALARS + INTEGERS, is_kept=True)
BLOCKS = Role(SCALARS, before="stage_blocks")
SUMS = Role(SCALARS, is_output=True, before="stage_sums", after="give_results")
NORMS = Role(REALS, is_output=True, before="stage_room", after="give_results")
AS_GIVEN = Role(INTEGERS)  # ranks, or indices for a matrix, which counts from 1 by itself
INDICES = Role(INTEGERS, before="stage_indices")
INDICES_OUT = Role(INTEGERS, is_output=True, before="stage_room", after="give_indices")
SIZES = Role(INTEGERS, before="stage_integers")
SIZES_OUT = Role(INTEGERS, is_output=True, before="stage_room", after="give_integers")
C_INTS = Role(("int32",))
C_INTS_OUT = Role(("int32",), is_output=True)

COUNT = "count_c"
COLUMNS = "columns_in(x)"
WHOLE = "length_on_root(vector, root)"
ENTRIES = "entries_in(matrix)"
LISTED = "entries_listed(matrix, offsets)"
WRAPPED = "dense_length(SPARGO_NO_TRANSPOSE, owned_in(layout), int(columns, c_int64_t), stride_c)"
TRIANGULAR = {
    "a": (KEPT_VALUES, "triangle_length(side, m_c, n_c, lda_c)"),
    "b": (KEPT_VALUES, "dense_length(SPARGO_NO_TRANSPOSE, m_c, n_c, ldb_c)"),
}

# Each array's role, and the items that the call reads or writes there. A call with an array that
# is not here is left out, since nothing says whether it holds indices.
ARRAYS: dict[str, dict[str, tuple[Role, str]]] = {
    "blas_gemm": {
        "a": (KEPT_VALUES, "dense_length(transpose_a, m_c, k_c, lda_c)"),
        "b": (KEPT_VALUES, "dense_length(transpose_b, k_c, n_c, ldb_c)"),
        "c": (KEPT_VALUES, "dense_length(SPARGO_NO_TRANSPOSE, m_c, n_c, ldc_c)"),
    },
    "blas_gemv": {
        "a": (KEPT_VALUES, "dense_length(SPARGO_NO_TRANSPOSE, m_c, n_c, lda_c)"),
        "x": (KEPT_VALUES, "strided_length(transpose, n_c, m_c, incx_c)"),
        "y": (KEPT_VALUES, "strided_length(transpose, m_c, n_c, incy_c)"),
    },
    "blas_trmm": TRIANGULAR,
    "blas_trsm": TRIANGULAR,
    "eigensolver_get_values": {"values": (NORMS, COUNT)},
    "halo_begin": {
        "owned": (KEPT_ITEMS, "halo%owned_length"),
        "ghosts": (KEPT_ITEMS, "halo%ghosts_length"),
    },
    "layout_create_from_grid": {
        "points": (SIZES, "int(axes, c_int64_t)"),
        "parts": (C_INTS, "int(axes, c_int64_t)"),
    },
    "layout_create_from_indices": {"indices": (INDICES, "local_size_c")},
    "layout_create_from_owners": {"owners": (AS_GIVEN, COUNT)},
    "layout_create_with_ghosts": {"ghosts": (INDICES, COUNT)},
    "layout_find_owners": {
        "global": (INDICES, COUNT),
        "ranks": (C_INTS_OUT, COUNT),
        "local": (INDICES_OUT, COUNT),
    },
    "layout_get_box": {
        "first": (INDICES_OUT, "axes_in(layout)"),
        "last": (SIZES_OUT, "axes_in(layout)"),
    },
    "layout_to_global": {"local": (INDICES, COUNT), "global": (INDICES_OUT, COUNT)},
    "layout_to_local": {"global": (INDICES, COUNT), "local": (INDICES_OUT, COUNT)},
    "matrix_constrain": {"indices": (AS_GIVEN, COUNT)},
    "matrix_create_row_selection": {"rows": (INDICES, COUNT)},
    "matrix_create_submatrix": {
        "rows": (INDICES, "row_count_c"),
        "columns": (INDICES, "column_count_c"),
    },
    "matrix_find_slots": {
        "rows": (AS_GIVEN, COUNT),
        "columns": (AS_GIVEN, COUNT),
        "slots": (INDICES_OUT, COUNT),
    },
    "matrix_get_rows": {
        "offsets": (INDICES_OUT, "rows_in(matrix) + 1"),
        "columns": (INDICES_OUT, ENTRIES),
        "values": (VALUES_OUT, ENTRIES),
    },
    "matrix_insert_blocks": {
        "rows": (AS_GIVEN, "count_c * height"),
        "columns": (AS_GIVEN, "count_c * width"),
        "values": (BLOCKS, "count_c, height, width"),
    },
    "matrix_insert_rows": {
        "offsets": (AS_GIVEN, "rows_in(matrix) + min(rows_in(matrix), 1_c_int64_t)"),
        "columns": (AS_GIVEN, LISTED),
        "values": (VALUES, LISTED),
    },
    "matrix_insert_triplets": {
        "rows": (AS_GIVEN, COUNT),
        "columns": (AS_GIVEN, COUNT),
        "values": (VALUES, COUNT),
    },
    "matrix_set_values": {"values": (VALUES, COUNT)},
    "vector_dot": {"results": (SUMS, "x")},
    "vector_gather": {
        "indices": (INDICES, COUNT),
        "values": (VALUES_OUT, "count_c * columns_in(vector)"),
    },
    "vector_gather_to_rank": {"values": (VALUES_OUT, WHOLE)},
    "vector_get_values": {"values": (VALUES_OUT, "length_of(vector)")},
    "vector_maximum": {"results": (NORMS, COLUMNS)},
    "vector_minimum": {"results": (NORMS, COLUMNS)},
    "vector_norm": {"results": (NORMS, COLUMNS)},
    "vector_scatter": {
        "indices": (INDICES, COUNT),
        "values": (VALUES, "count_c * columns_in(vector)"),
    },
    "vector_scatter_from_rank": {"values": (VALUES, WHOLE)},
    "vector_set_values": {"values": (VALUES, "length_of(vector)")},
    "vector_sum": {"results": (SUMS, "x")},
    "vector_wrap": {"array": (KEPT_VALUES, WRAPPED)},
}

# Where C takes NULL, besides `settings` and `user`.
OPTIONAL = {
    "device_get_memory": "free_bytes total_bytes",
    "eigensolver_create": "mass",
    "eigensolver_set_constraints": "constraints",
    "layout_create_from_grid": "parts",
    "layout_get_range": "first last",
    "layout_get_sizes": "local_size global_size block_size",
    "matrix_create_vectors": "x b",
    "matrix_get_shape": "rows columns type",
    "matrix_insert_blocks": "values",
    "matrix_insert_rows": "values",
    "matrix_insert_triplets": "values",
    "matrix_scale_by_vectors": "left right",
    "memory_register": "mapped",
    "profile_set_callback": "callback",
    "range_pop": "level",
    "range_push": "level",
    "report_describe_key": "key kind help",
    "settings_describe": "object key initial choices help",
    "solver_set_coordinates": "coordinates",
    "solver_set_fields": "fields",
    "solver_set_gradient": "gradient",
    "solver_set_near_null_space": "vectors",
    "solver_set_null_space": "right left",
    "solver_set_preconditioner": "preconditioner",
    "solver_set_preconditioner_matrix": "matrix",
    "solver_set_schur_complement": "matrix",
    "vector_borrow": "stride",
    "vector_get_shape": "layout type columns",
}

# Single integers of these names are indices, unless they are outputs that give a depth.
INDEX_NAMES = {"column", "first", "index", "level", "row"}
DEPTHS = {"range_pop", "range_push"}

# One past the end, counted from 0, is the last one counted from 1.
INCLUSIVE = {"layout_get_box", "layout_get_range"}

# Integers that are true or false.
FLAGS = {"done"}

# Arguments that the Fortran caller does not give.
FIXED = {
    "matrix_get_indexing": {"first": "c_null_ptr"},
    "matrix_set_indexing": {"first": "1_c_int"},
    "report_get_text": {"size": "int(SPARGO_TEXT_SIZE, c_size_t)"},
}

# Calls whose ranks agree on a status. One that refuses an array still makes the call, with a
# spoiled array, so that the others are told and do not wait for ever.
AGREED = {
    "layout_create_from_indices",
    "layout_create_from_owners",
    "layout_create_with_ghosts",
    "layout_find_owners",
    "matrix_assemble",
    "matrix_constrain",
    "matrix_create_row_selection",
    "matrix_create_submatrix",
    "matrix_set_values",
    "vector_gather_to_rank",
    "vector_scatter_from_rank",
    "vector_wrap",
}

# Calls that read indices, or name them in messages, by the indexing of `matrix`.
INDEXED = {
    "matrix_assemble",
    "matrix_constrain",
    "matrix_find_slots",
    "matrix_insert_blocks",
    "matrix_insert_rows",
    "matrix_insert_triplets",
}

# What follows a call that succeeds.
AFTER = {
    "halo_create": "call measure_halo(halo, width * owned_in(layout), width * ghosts_in(layout))",
    "halo_create_between": (
        "call measure_halo(halo, width * owned_in(source), width * owned_in(target))"
    ),
    "solver_destroy": "if (associated(solver%monitor)) deallocate(solver%monitor)",
}

# What a handle holds besides its address.
COMPONENTS = {
    "spargo_halo": "integer(c_int64_t), private :: owned_length = 0, ghosts_length = 0",
    "spargo_solver": "type(monitor_link), pointer, private :: monitor => null()",
}

# In by_hand.f90 and attempts.f90.
BY_HAND = {"context_create", "last_error", "solver_set_monitor"}
