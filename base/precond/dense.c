/* The dense inverse of a small matrix, by Gaussian elimination on the host of each rank with rows.
 * It calls no LAPACK, since the loader may bind that to a program's own, with integers of another
 * width. */
#include "base/part/part.h"

#include "base/algebra/strip.h"
#include "env/communication.h"
#include "env/profile.h"

#include <complex.h>
#include <math.h>

/* A row of a matrix and its right-hand sides. Real and imaginary parts lie apart, so that a real
 * matrix pays for no complex arithmetic. */
struct equation {
  double *re, *im;
};

struct augmented {
  struct equation *rows;
  int size, width;
  bool is_complex;
};

static double complex entry_of(struct equation row, int column) {
  return __builtin_complex(row.re[column], row.im[column]);
}

/* Over the columns from `first`. */
static void subtract_multiple(const struct augmented *system, double complex factor,
                              struct equation source, struct equation target, int first) {
  double re = creal(factor), im = cimag(factor);
  if (factor == 0) return;
  for (int j = first; j < system->width; j++) target.re[j] -= re * source.re[j];
  for (int j = first; system->is_complex && j < system->width; j++) {
    target.re[j] += im * source.im[j];
    target.im[j] -= re * source.im[j] + im * source.re[j];
  }
}

static double pivot_size(struct equation row, int column) {
  return fabs(row.re[column]) + fabs(row.im[column]);
}

/* Gaussian elimination with partial pivoting. Leaves each unknown times its pivot in place of the
 * right-hand sides. Returns false at a pivot of zero. */
static bool eliminate(const struct augmented *system) {
  struct equation *rows = system->rows;
  for (int k = 0; k < system->size; k++) {
    int best = k;
    for (int i = k + 1; i < system->size; i++)
      if (pivot_size(rows[i], k) > pivot_size(rows[best], k)) best = i;
    struct equation pivot = rows[best];
    if (pivot_size(pivot, k) == 0) return false;
    rows[best] = rows[k];
    rows[k] = pivot;
    for (int i = k + 1; i < system->size; i++)
      subtract_multiple(system, entry_of(rows[i], k) / entry_of(pivot, k), pivot, rows[i], k + 1);
  }
  for (int k = system->size - 1; k > 0; k--)
    for (int i = 0; i < k; i++)
      subtract_multiple(system, entry_of(rows[i], k) / entry_of(rows[k], k), rows[k], rows[i],
                        system->size);
  return true;
}

/* Collective. The transpose, beside the columns of the identity whose solutions are this rank's
 * rows of the inverse. */
static spargo_status gather_system(struct arena *arena, const struct part *part,
                                   struct augmented *system) {
  const spargo_operator *op = &part->op;
  int rows = (int)rows_of(part), size = rows ? (int)op->rows->global_size : 0, width = size + rows;
  int64_t *wanted;
  double *parts;
  struct triplet_list entries;
  *system = (struct augmented){NULL, size, width, type_is_complex(op->type)};
  TRY(HOST_ARRAY(arena, wanted, size));
  TRY(HOST_ARRAY(arena, system->rows, size));
  TRY(HOST_ARRAY(arena, parts, 2 * size * width));
  for (int i = 0; i < size; i++) {
    wanted[i] = i;
    system->rows[i] = (struct equation){parts + 2 * i * width, parts + (2 * i + 1) * width};
  }
  TRY(matrix_fetch_entries(arena, matrix_of(part), size, wanted, &entries));
  for (const struct triplet *entry = entries.items; entry < entries.items + entries.count;
       entry++) {
    system->rows[entry->column].re[entry->row] = entry->value.re;
    system->rows[entry->column].im[entry->row] = entry->value.im;
  }
  for (int i = 0; i < rows; i++) system->rows[layout_to_global(op->rows, i)].re[size + i] = 1;
  return SPARGO_SUCCESS;
}

struct dense {
  spargo_matrix *inverse;
};

static spargo_status widen(struct part *part) {
  return matrix_widen(((struct dense *)part->state)->inverse, part->columns);
}

static spargo_status fill(struct part *part) {
  struct dense *dense = part->state;
  const spargo_operator *op = &part->op;
  spargo_context *context = context_of(part);
  REQUIRE(op->rows->global_size <= MOST_DENSE_ROWS,
          "%s=dense takes at most %d rows, and this matrix has %" PRId64 "; use %s=ilut",
          part->path, MOST_DENSE_ROWS, op->rows->global_size, part->path);
  if (part->is_named) part->own_traits |= PART_ON_HOST;
  PHASE(context, "coarsest", 0);
  SCRATCH(scratch, context);
  struct augmented system;
  struct triplet *triplets;
  TRY(gather_system(&scratch, part, &system));
  int size = system.size, count = (int)rows_of(part) * size, singular = !eliminate(&system);
  TRY(HOST_ARRAY(&scratch, triplets, count));

  object_destroy(&dense->inverse);
  TRY(ranks_reduce(context, &singular, 1, MPI_INT, MPI_MAX));
  REQUIRE(!singular || !part->is_named,
          "%s=dense meets a singular matrix; use %s=ilut, which replaces a pivot that vanishes",
          part->path, part->path);
  part->is_empty = singular;
  part->sees_contrast = !singular;
  if (singular) return SPARGO_SUCCESS;
  for (int k = 0; k < count; k++) {
    int row = k / size, column = k % size;
    struct equation solved = system.rows[column];
    double complex value = entry_of(solved, size + row) / entry_of(solved, column);
    triplets[k] =
        (struct triplet){layout_to_global(op->rows, row), column, {creal(value), cimag(value)}};
  }
  TRY(matrix_create_plain(op->rows, op->rows, op->type, &dense->inverse));
  TRY(matrix_insert_list(dense->inverse, count, triplets, SPARGO_HOST));
  TRY(matrix_assemble(dense->inverse));
  return widen(part);
}

static spargo_status prepare(struct part *part, bool adjoint) {
  spargo_matrix *inverse = ((struct dense *)part->state)->inverse;
  return inverse ? matrix_prepare(inverse, adjoint) : SPARGO_SUCCESS;
}

static spargo_status apply(struct part *part, const struct request *request) {
  return operator_apply(&((struct dense *)part->state)->inverse->op, part->op.type, *request);
}

static void release(struct part *part) { object_release(((struct dense *)part->state)->inverse); }

const struct part_kind dense_kind = {.name = "dense",
                                     .state_size = sizeof(struct dense),
                                     .takes_columns = true,
                                     .has_adjoint = true,
                                     .smooths_undamped = true,
                                     .fill = fill,
                                     .prepare = prepare,
                                     .widen = widen,
                                     .apply = apply,
                                     .release = release};
