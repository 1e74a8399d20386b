/* Every setting. A context holds them all, and its matrices and solvers start from a copy. */
#ifndef SPARGO_ENV_SETTINGS_H
#define SPARGO_ENV_SETTINGS_H

#include "env/report.h"
#include "env/settings/context.h"
#include "env/settings/matrix.h"
#include "env/settings/method.h"
#include "env/settings/precond.h"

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
  METHOD_SETTINGS(MEMBER)
  PRECOND_SETTINGS(MEMBER)
#undef MEMBER
};

extern const struct field settings_fields[];

void settings_initialize(struct settings *settings);

/* Applies the text and then SPARGO_OPTIONS, for the given objects (FOR_...). Local. */
spargo_status settings_parse(struct settings *settings, int objects, const char *text);

/* Collective. Fails, naming the difference, unless the ranks hold the same settings. */
spargo_status settings_compare(spargo_context *context, const struct settings *settings);

#endif
