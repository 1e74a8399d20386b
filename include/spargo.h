/* Spargo solves large sparse linear systems over MPI, on CPUs and NVIDIA GPUs.
 *
 * Rules that hold for every call:
 * - It returns a status; spargo_last_error() then says what failed and what to do.
 * - "Collective" means that every rank of the context makes the call. Those that create, assemble,
 *   multiply, set up, read, write or solve return the same status on every rank.
 * - Objects are reference counted and may be destroyed in any order. A destroy call clears the
 *   handle, and accepts one that is already null.
 * - A parameter written `name[]` is an array in host memory. Outputs come last, but in
 *   spargo_memory_copy and its like, which follow memcpy.
 * - Settings are text such as "method=cg rtol=1e-10". NULL is the same as "".
 * - Work on backend memory is queued on the context's stream. Results in host memory are complete
 *   when the call returns. */
#ifndef SPARGO_H
#define SPARGO_H

#include "spargo/algebra.h"
#include "spargo/blas.h"
#include "spargo/context.h"
#include "spargo/device.h"
#include "spargo/distribution.h"
#include "spargo/eigen.h"
#include "spargo/files.h"
#include "spargo/layout.h"
#include "spargo/matrix.h"
#include "spargo/memory.h"
#include "spargo/operator.h"
#include "spargo/profile.h"
#include "spargo/report.h"
#include "spargo/solver.h"
#include "spargo/stream.h"
#include "spargo/triangular.h"
#include "spargo/types.h"
#include "spargo/vector.h"

#endif
