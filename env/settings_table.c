/* The lists of env/settings/ as one table of fields. */
#include "env/settings.h"

#include <float.h>

#define FIELD(owner, member, name, kind, default_text, ...)                                        \
  {.object = (owner),                                                                              \
   .key = (name),                                                                                  \
   .type = FIELD_##kind,                                                                           \
   .offset = offsetof(struct settings, member),                                                    \
   .initial = (default_text),                                                                      \
   __VA_ARGS__},
#define OF_CONTEXT(...) FIELD(FOR_CONTEXT, __VA_ARGS__)
#define OF_MATRIX(...) FIELD(FOR_MATRIX, __VA_ARGS__)
#define OF_SOLVER(...) FIELD(FOR_SOLVER, __VA_ARGS__)

const struct field settings_fields[] = {CONTEXT_SETTINGS(OF_CONTEXT) MATRIX_SETTINGS(
    OF_MATRIX) METHOD_SETTINGS(OF_SOLVER) PRECOND_SETTINGS(OF_SOLVER){.key = NULL}};
