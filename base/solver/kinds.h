/* The one list of kinds. X(name) stands for `const struct part_kind name_kind`, whose `name` is the
 * word that settings take. */
#ifndef SPARGO_BASE_SOLVER_KINDS_H
#define SPARGO_BASE_SOLVER_KINDS_H

#include "base/part/part.h"

#define PRECONDITIONER_KINDS(X)                                                                    \
  X(none)                                                                                          \
  X(jacobi)                                                                                        \
  X(l1_jacobi)                                                                                     \
  X(block_jacobi)                                                                                  \
  X(chebyshev)                                                                                     \
  X(sgs)                                                                                           \
  X(ilu)                                                                                           \
  X(ic)                                                                                            \
  X(downwind)                                                                                      \
  X(ilut)                                                                                          \
  X(fsai)                                                                                          \
  X(dense)                                                                                         \
  X(direct)                                                                                        \
  X(schwarz)                                                                                       \
  X(amg)                                                                                           \
  X(split)                                                                                         \
  X(schur)                                                                                         \
  X(cpr)                                                                                           \
  X(maxwell)

/* These fit the slot of a part too. */
#define METHOD_KINDS(X)                                                                            \
  X(cg)                                                                                            \
  X(fcg)                                                                                           \
  X(pipecg)                                                                                        \
  X(minres)                                                                                        \
  X(bicg)                                                                                          \
  X(cgs)                                                                                           \
  X(bicgstab)                                                                                      \
  X(bicgstabl)                                                                                     \
  X(gmres)                                                                                         \
  X(fgmres)                                                                                        \
  X(gcr)                                                                                           \
  X(richardson)

#define COARSENING_KINDS(X)                                                                        \
  X(smoothed_aggregation)                                                                          \
  X(aggregation)

#define DECLARE_KIND(name) extern const struct part_kind name##_kind;
PRECONDITIONER_KINDS(DECLARE_KIND)
METHOD_KINDS(DECLARE_KIND)
COARSENING_KINDS(DECLARE_KIND)
/* In the slot of a part, `chebyshev` is the polynomial and not this method. */
DECLARE_KIND(chebyshev_method)
#undef DECLARE_KIND

/* Null for a name that is no kind of that role, such as `auto`. */
const struct part_kind *kind_find(enum slot_role role, const char *name);

#endif
