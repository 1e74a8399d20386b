/* Every kernel that a backend provides. Each is queued on a stream and takes one struct of
 * arguments, which holds no pointer to the caller's stack, so that it can be copied and run later.
 */
#ifndef SPARGO_COMMON_KERNELS_H
#define SPARGO_COMMON_KERNELS_H

#include "common/types.h"

enum { WORKSPACE_BYTES = 1 << 20 };

struct product;
struct vendor_matrix;

#define KERNELS(X)

struct kernels {
#define DECLARE(name) void (*name)(struct backend_stream *, const struct name##_arguments *);
  KERNELS(DECLARE)
#undef DECLARE
  /* Backend memory that a scan or a sort of `count` items needs. */
  int64_t (*scratch_bytes)(int64_t count);
};

#endif
