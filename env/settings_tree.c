/* How the parts of a solver read its settings. */
#include "env/settings_tree.h"

#include "env/communication.h"

#include <stdio.h>
#include <string.h>

const struct setting *settings_tree_find(const struct settings_tree *tree, const char *key) {
  for (int i = 0; i < tree->count; i++)
    if (!strcmp(tree->entries[i].key, key)) return &tree->entries[i];
  return NULL;
}

/* What is set for a numbered slot as a whole holds for each of its parts. */
static const struct setting *find_for_part(const struct settings_tree *tree, const char *key) {
  const struct setting *entry = settings_tree_find(tree, key);
  char general[KEY_SIZE];
  key_without_numbers(key, general);
  return entry ? entry : settings_tree_find(tree, general);
}

const struct setting *settings_tree_look_up(const struct settings_tree *tree, const char *path,
                                            const struct field *field) {
  for (size_t length = strlen(path); length;) {
    char key[2 * KEY_SIZE];
    snprintf(key, sizeof key, "%.*s.%s", (int)length, path, key_leaf(field->key));
    const struct setting *entry = find_for_part(tree, key);
    if (entry) return entry;
    while (length && path[--length] != '.') continue;
  }
  return settings_tree_find(tree, field->key);
}

static const char *value_of(const struct settings_tree *tree, const char *path,
                            const struct field *field) {
  const struct setting *entry = settings_tree_look_up(tree, path, field);
  return entry ? entry->value : field->initial;
}

spargo_status settings_tree_read(const struct settings_tree *tree, const char *path,
                                 const struct field *fields, void *values,
                                 struct readings *readings) {
  for (const struct field *field = fields; field && field->key; field++) {
    if (field->slot) continue;
    const struct setting *entry = settings_tree_look_up(tree, path, field);
    const char *value = entry ? entry->value : field->initial;
    struct field as_given = *field;
    if (entry) as_given.key = entry->key;
    TRY(field_from_text(&as_given, value, values));
    REQUIRE(readings->count < MOST_READINGS, "a part may have at most %d settings", MOST_READINGS);
    struct reading *reading = &readings->of[readings->count++];
    reading->field = field;
    snprintf(reading->value, VALUE_SIZE, "%s", value);
  }
  return SPARGO_SUCCESS;
}

bool readings_changed(const struct readings *readings, const struct settings_tree *tree,
                      const char *path) {
  for (int i = 0; i < readings->count; i++)
    if (strcmp(readings->of[i].value, value_of(tree, path, readings->of[i].field)) != 0)
      return true;
  return false;
}

void readings_mark(const struct readings *readings, const struct settings_tree *tree,
                   const char *path, bool used[MOST_SETTINGS]) {
  for (int i = 0; i < readings->count; i++) {
    const struct setting *entry = settings_tree_look_up(tree, path, readings->of[i].field);
    if (entry) used[entry - tree->entries] = true;
  }
}

void readings_to_text(const struct readings *readings, char text[SPARGO_TEXT_SIZE]) {
  *text = '\0';
  for (int i = 0; i < readings->count; i++) {
    size_t used = strlen(text);
    snprintf(text + used, SPARGO_TEXT_SIZE - used, "%s%s=%s", i ? " " : "",
             key_leaf(readings->of[i].field->key), readings->of[i].value);
  }
}

static const char *default_of(const char *key) {
  struct field listed[MOST_LISTED_SETTINGS];
  for (int i = solver_settings_list(listed) - 1; i >= 0; i--)
    if (!strcmp(listed[i].key, key)) return listed[i].initial;
  return "not given";
}

const char *settings_tree_value(const struct settings_tree *tree, const char *key) {
  const struct setting *entry = settings_tree_find(tree, key);
  return entry ? entry->value : default_of(key);
}

bool setting_is_default(const struct setting *entry) {
  return !strcmp(entry->value, default_of(entry->key));
}

static spargo_status compare_with_first(spargo_context *context, const struct settings_tree *tree) {
  struct settings_tree first = *tree;
  TRY(ranks_broadcast(context, 0, &first, sizeof first));
  for (int i = 0; i < first.count + tree->count; i++) {
    const char *key = (i < first.count ? first.entries[i].key : tree->entries[i - first.count].key);
    const char *ours = settings_tree_value(tree, key), *theirs = settings_tree_value(&first, key);
    REQUIRE(!strcmp(ours, theirs),
            "%s must be the same on every rank, but is %s on rank 0 and %s on rank %" PRId64, key,
            theirs, ours, context->rank);
  }
  return SPARGO_SUCCESS;
}

spargo_status settings_tree_compare(spargo_context *context, const struct settings_tree *tree) {
  if (context->ranks == 1) return SPARGO_SUCCESS;
  return ranks_agree(context, compare_with_first(context, tree));
}
