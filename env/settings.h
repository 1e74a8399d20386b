/* Parses settings. Those of contexts and matrices are a struct, and those of solvers a tree. A
 * context holds both, and its matrices and solvers start from a copy. */
#ifndef SPARGO_ENV_SETTINGS_H
#define SPARGO_ENV_SETTINGS_H

#include "env/settings/context.h"
#include "env/settings/matrix.h"
#include "env/settings_tree.h"

enum { AUTOMATIC = -1, DEVICE_CURRENT = -2 };

/* A row of a list gives the member, the key, the kind of field, the default, and more of the field.
 */
typedef bool FLAG_setting;
typedef int64_t INTEGER_setting;
typedef double REAL_setting;
typedef int CHOICE_setting;

struct settings { // NOLINT(clang-analyzer-optin.performance.Padding): in the order of the help
#define MEMBER(member, key, kind, ...) kind##_setting member;
  CONTEXT_SETTINGS(MEMBER)
  MATRIX_SETTINGS(MEMBER)
#undef MEMBER
};

extern const struct field settings_fields[];

void settings_initialize(struct settings *settings);

/* Local. These three apply the text and then SPARGO_OPTIONS. */
spargo_status settings_parse_matrix(struct settings *settings, const char *text);
spargo_status settings_parse_context(struct settings *settings, struct settings_tree *tree,
                                     const char *text);
/* A new solver first takes its context's `defaults`. In each of the three sources, what is
 * addressed to the solver by name overrides what is not. */
spargo_status settings_parse_solver(struct settings_tree *tree,
                                    const struct settings_tree *defaults, bool is_new,
                                    const char *text);
#define DEFAULT_SOLVER_NAME "solver"

/* Local. Applies the text alone. */
spargo_status settings_tree_parse(struct settings_tree *tree, const char *text);

/* Collective. Fails, naming the difference, unless the ranks hold the same settings. */
spargo_status settings_compare(spargo_context *context, const struct settings *settings);

#endif
