/* Every kernel that a backend provides. Each is queued on a stream and takes one struct of
 * arguments, which holds no pointer to the caller's stack, so that it can be copied and run later.
 */
#ifndef SPARGO_COMMON_KERNELS_H
#define SPARGO_COMMON_KERNELS_H

#include "common/accuracy.h"
#include "common/algebra.h"
#include "common/arrays.h"
#include "common/assembly.h"
#include "common/conversion.h"
#include "common/exchange.h"
#include "common/factors.h"
#include "common/krylov.h"
#include "common/maps.h"
#include "common/multigrid.h"
#include "common/products.h"

/* A step runs its body, of the same name in common/bodies/, once for each index below `count`. */
#define STEPS(X)                                                                                   \
  ACCURACY_STEPS(X)                                                                                \
  ARRAY_STEPS(X)                                                                                   \
  ASSEMBLY_STEPS(X)                                                                                \
  CONVERSION_STEPS(X)                                                                              \
  KRYLOV_STEPS(X) ALGEBRA_STEPS(X) EXCHANGE_STEPS(X) FACTORS_STEPS(X) MULTIGRID_STEPS(X)

#define PRODUCT_KERNELS(X) X(multiply_csr) X(multiply_slices) X(multiply_diagonals) X(multiply_rows)

/* These exist for each scalar type, and their arguments start with it. */
#define TYPED_KERNELS(X)                                                                           \
  STEPS(X)                                                                                         \
  X(map) X(walk_rows) X(solve_triangle) PRODUCT_KERNELS(X)

#define KERNELS(X) TYPED_KERNELS(X) X(scan) X(sort)

/* What the choice of a format needs to know. Delays are the bytes that could move meanwhile. */
struct cost_model {
  int64_t launch_bytes; /* of one more kernel */
  int64_t entry_bytes;  /* of each entry in the longest row, where a thread takes a whole row */
  int64_t cache_bytes;  /* room for hot columns beside each processor; 0 if hardware caches do */
};

struct kernels {
#define DECLARE(name) void (*name)(struct backend_stream *, const struct name##_arguments *);
  KERNELS(DECLARE)
#undef DECLARE
  /* Backend memory that a scan or a sort of `count` items needs. */
  int64_t (*scratch_bytes)(int64_t count);
  struct cost_model (*cost_model)(struct backend_stream *);
  bool hashes_rows; /* multiply_rows takes a GPU's scratch, and not a CPU's */
};

#endif
