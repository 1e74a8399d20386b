/* The lists of env/settings/ as one table of fields. */
#include "env/settings.h"

#define OF_CONTEXT(...) SETTING(struct settings, __VA_ARGS__, .object = FOR_CONTEXT),
#define OF_MATRIX(...) SETTING(struct settings, __VA_ARGS__, .object = FOR_MATRIX),

const struct field settings_fields[] = {CONTEXT_SETTINGS(OF_CONTEXT)
                                            MATRIX_SETTINGS(OF_MATRIX){.key = NULL}};
