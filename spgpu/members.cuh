/* Starts a class template over `scalar` that holds bodies. Bodies are C, and would not find the
 * members of a base class, so each such class has the shared ones as its own. Hence no include
 * guard. */
using wide = std::conditional_t<std::is_floating_point_v<scalar>, double, complex<double>>;

static DEVICE wide wide_from(spargo_scalar stored) {
  if constexpr (std::is_floating_point_v<scalar>)
    return stored.re;
  else
    return {stored.re, stored.im};
}

#include "common/bodies.h"
