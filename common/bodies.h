/* The bodies of steps and maps: plain C that cpu/ compiles once for each scalar type, and spgpu/
 * inside a class template. Hence no include guards. The includer provides:
 * - BODY, which starts a function, and UNROLLED, which starts a loop of known length;
 * - `scalar`, and `wide`, its double-precision form, with arithmetic, comparison and casts;
 * - conjugate, real_part, imaginary_part and wide_from, which takes a spargo_scalar;
 * - atomic_add, which returns the old integer, and atomic_raise, which keeps the larger. */
#include "common/bodies/helpers.h"

#include "common/bodies/arrays.h"
#include "common/bodies/assembly.h"
#include "common/bodies/csr.h"
#include "common/bodies/diagonals.h"
#include "common/bodies/examination.h"
#include "common/bodies/krylov.h"
#include "common/bodies/maps.h"
#include "common/bodies/slices.h"

#include "common/bodies/algebra.h"
#include "common/bodies/exchange.h"
#include "common/bodies/factors.h"
#include "common/bodies/scaling.h"

#include "common/bodies/accuracy.h"
#include "common/bodies/aggregation.h"
