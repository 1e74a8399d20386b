/* Finds kinds by name, and lists the settings of them all. */
#include "base/solver/solver.h"

#include <pthread.h>
#include <string.h>

#define ADDRESS(name) &name##_kind,
#define WORD(name) "|" #name

static const struct part_kind *const methods[] = {METHOD_KINDS(ADDRESS) & chebyshev_method_kind,
                                                  &none_kind, NULL};
static const struct part_kind *const parts[] = {PRECONDITIONER_KINDS(ADDRESS) METHOD_KINDS(ADDRESS)
                                                    NULL};
static const struct part_kind *const coarsenings[] = {COARSENING_KINDS(ADDRESS) NULL};

static const struct {
  const struct part_kind *const *kinds;
  const char *choices;
} roles[] = {
    [SLOT_METHOD] = {methods, "auto" METHOD_KINDS(WORD) "|chebyshev|none"},
    [SLOT_PART] = {parts, "auto" PRECONDITIONER_KINDS(WORD) METHOD_KINDS(WORD)},
    [SLOT_COARSENING] = {coarsenings, "auto" COARSENING_KINDS(WORD)},
};

const struct part_kind *kind_find(enum slot_role role, const char *name) {
  const struct part_kind *const *kind = roles[role].kinds;
  while (*kind && strcmp((*kind)->name, name) != 0) kind++;
  return *kind;
}

/* Several kinds may share a setting. */
static void add_table(const struct field *table, struct field *fields, int *count) {
  for (; table && table->key && *count < MOST_LISTED_SETTINGS; table++) {
    int known = 0;
    while (known < *count && strcmp(fields[known].key, table->key) != 0) known++;
    if (known < *count) continue;
    struct field *field = &fields[(*count)++];
    *field = *table;
    field->object = FOR_SOLVER;
    if (!field->slot) continue;
    bool has_auto = !strcmp(field->initial, "auto");
    field->choices = roles[field->slot].choices + (has_auto ? 0 : strlen("auto|"));
  }
}

static struct field listed[MOST_LISTED_SETTINGS];
static int listed_count;

static void list_settings(void) {
  add_table(solver_settings, listed, &listed_count);
  for (const struct part_kind *const *kind = methods; *kind; kind++)
    if ((*kind)->variant) add_table(method_of(*kind)->settings, listed, &listed_count);
  for (enum slot_role role = SLOT_PART; role <= SLOT_COARSENING; role++)
    for (const struct part_kind *const *kind = roles[role].kinds; *kind; kind++)
      add_table((*kind)->settings, listed, &listed_count);
}

int solver_settings_list(struct field fields[MOST_LISTED_SETTINGS]) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, list_settings);
  memcpy(fields, listed, (size_t)listed_count * sizeof *listed);
  return listed_count;
}
