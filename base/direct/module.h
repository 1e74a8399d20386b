/* Opens the modules that hold the factorisation, and lets threads take turns at them. */
#ifndef SPARGO_BASE_DIRECT_MODULE_H
#define SPARGO_BASE_DIRECT_MODULE_H

#include "base/direct/calls.h"
#include "env/context.h"

/* It stays open until the process ends. */
struct direct_module {
  const struct direct_calls *calls;
  bool uses_mpi;
  int (*get_blas_threads)(void); /* both null unless the BLAS is OpenBLAS */
  void (*set_blas_threads)(int);
};

/* Local. A module that can factor on all ranks, or on one. Fails with SPARGO_UNSUPPORTED. */
spargo_status direct_module_open(bool is_distributed, const struct direct_module **module);

/* While it lasts, no other thread is in a module, and the BLAS has the context's threads. */
struct turn {
  const struct direct_module *module;
  int blas_threads;
};

/* Collective if `is_distributed`, and starts with no agreement. */
struct turn direct_begin_turn(const struct direct_module *module, spargo_context *context,
                              bool is_distributed);
void direct_end_turn(struct turn turn);

#endif
