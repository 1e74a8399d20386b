/* Which keys a solver's settings may have, and which values. */
#include "env/settings_tree.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

const char *key_leaf(const char *key) {
  const char *dot = strrchr(key, '.');
  return dot ? dot + 1 : key;
}

#define DIGITS "0123456789"

void key_without_numbers(const char *key, char general[KEY_SIZE]) {
  int length = 0;
  for (; *key && length < KEY_SIZE - 1; key++) {
    char after = key[strspn(key, DIGITS)];
    if (after == *key || (after && after != '.')) general[length++] = *key;
  }
  general[length] = '\0';
}

int key_distance(const char *a, const char *b) {
  int row[KEY_SIZE], length = (int)strnlen(b, KEY_SIZE - 1);
  for (int j = 0; j <= length; j++) row[j] = j;
  for (; *a; a++) {
    int diagonal = row[0]++;
    for (int j = 1; j <= length; j++) {
      int changed = diagonal + (*a != b[j - 1]);
      diagonal = row[j];
      row[j] = MINIMUM(changed, MINIMUM(row[j], row[j - 1]) + 1);
    }
  }
  return row[length];
}

static bool is_under_root(const char *key) {
  return !strncmp(key, ROOT_PATH ".", sizeof ROOT_PATH);
}

struct catalogue {
  int count;
  struct field fields[MOST_LISTED_SETTINGS];
};

/* Among the parts' slots, or among all of their settings. */
static const struct field *nearest_leaf(const struct catalogue *listed, const char *word,
                                        bool of_slot) {
  const struct field *nearest = listed->fields;
  int least = INT_MAX;
  for (const struct field *field = listed->fields; field < listed->fields + listed->count;
       field++) {
    if (field->whole_solver || (of_slot && !field->slot)) continue;
    int distance = key_distance(word, key_leaf(field->key));
    if (distance < least) nearest = field;
    least = MINIMUM(least, distance);
  }
  return nearest;
}

/* The nearest key that is a path of slots from the root, and then a setting of a part. */
static void nearest_path(const struct catalogue *listed, const char *key, char path[KEY_SIZE]) {
  snprintf(path, KEY_SIZE, ROOT_PATH);
  for (const char *dot = strchr(key, '.'); dot; dot = strchr(dot + 1, '.')) {
    char word[KEY_SIZE];
    size_t used = strlen(path);
    snprintf(word, sizeof word, "%.*s", (int)strcspn(dot + 1, "."), dot + 1);
    char name[KEY_SIZE];
    key_without_numbers(word, name);
    const struct field *field = nearest_leaf(listed, name, strchr(dot + 1, '.'));
    snprintf(path + used, KEY_SIZE - used, ".%s%s", key_leaf(field->key),
             field->is_numbered ? word + strlen(name) : "");
  }
}

int settings_tree_suggest(const char *key, char nearest[KEY_SIZE]) {
  struct catalogue listed;
  listed.count = solver_settings_list(listed.fields);
  nearest_path(&listed, key, nearest);
  int least = key_distance(key, nearest);
  for (int i = 0; least && i < listed.count; i++) {
    const char *whole = listed.fields[i].key;
    /* A part's setting is often written without its path. */
    int distance = MINIMUM(key_distance(key, whole), key_distance(key, key_leaf(whole)) + 1);
    if (distance < least) snprintf(nearest, KEY_SIZE, "%s", whole);
    least = MINIMUM(least, distance);
  }
  return least;
}

bool settings_tree_accepts(const char *key) {
  char nearest[KEY_SIZE];
  return !settings_tree_suggest(key, nearest);
}

/* A listed key has its own field. Any other takes that of a part with the same last component, and
 * rather a preconditioner's than a method's. */
static struct field field_of(const struct catalogue *listed, const char *key) {
  const char *colon = strchr(key, ':');
  char plain[KEY_SIZE];
  key_without_numbers(colon ? colon + 1 : key, plain);
  struct field found = {.key = NULL};
  for (const struct field *field = listed->fields; field < listed->fields + listed->count;
       field++) {
    bool is_exact = !strcmp(field->key, plain);
    bool fits = !field->whole_solver && !strcmp(key_leaf(field->key), key_leaf(plain));
    if (is_exact || (fits && (!found.key || is_under_root(field->key)))) found = *field;
    if (is_exact) break;
  }
  found.key = key;
  found.offset = 0;
  return found;
}

static spargo_status store(struct settings_tree *tree, const char *key, const char *value) {
  struct setting *entry = (struct setting *)settings_tree_find(tree, key);
  REQUIRE(entry || tree->count < MOST_SETTINGS, "there may be at most %d settings of solvers",
          MOST_SETTINGS);
  if (!entry) entry = &tree->entries[tree->count++];
  *entry = (struct setting){"", ""};
  snprintf(entry->key, KEY_SIZE, "%.*s", KEY_SIZE - 1, key);
  snprintf(entry->value, VALUE_SIZE, "%.*s", VALUE_SIZE - 1, value);
  return SPARGO_SUCCESS;
}

spargo_status settings_tree_set(struct settings_tree *tree, const char *key, const char *value) {
  REQUIRE(strlen(key) < KEY_SIZE, "the key that starts '%.40s' is too long", key);
  struct catalogue listed;
  listed.count = solver_settings_list(listed.fields);
  struct field field = field_of(&listed, key);
  union setting_value parsed;
  char text[SPARGO_TEXT_SIZE];
  TRY(field_from_text(&field, value, &parsed));
  field_to_text(&field, &parsed, text);
  return store(tree, key, text);
}

spargo_status settings_tree_merge(struct settings_tree *tree, const struct settings_tree *source,
                                  const char *name) {
  for (const struct setting *entry = source->entries; entry < source->entries + source->count;
       entry++) {
    const char *colon = strchr(entry->key, ':');
    if (!colon && !name) TRY(store(tree, entry->key, entry->value));
    if (colon && name && entry->key + strlen(name) == colon &&
        !strncmp(entry->key, name, strlen(name)))
      TRY(store(tree, colon + 1, entry->value));
  }
  return SPARGO_SUCCESS;
}

static void show(struct settings_view *view, int index, struct field field, const char *value) {
  field.offset = (size_t)index * sizeof *view->values;
  view->fields[index] = field;
  view->fields[index + 1].key = NULL;
  field_from_text(&field, value, view->values);
}

void settings_view_update(struct settings_view *view, const struct settings_tree *tree) {
  struct catalogue listed;
  bool shown[MOST_SETTINGS] = {false};
  int count = listed.count = solver_settings_list(listed.fields);
  for (int i = 0; i < listed.count; i++) {
    const struct setting *entry = settings_tree_find(tree, listed.fields[i].key);
    if (entry) shown[entry - tree->entries] = true;
    show(view, i, listed.fields[i], entry ? entry->value : listed.fields[i].initial);
  }
  for (int i = 0; i < tree->count; i++)
    if (!shown[i])
      show(view, count++, field_of(&listed, tree->entries[i].key), tree->entries[i].value);
  view->report =
      (spargo_report){.fields = view->fields, .values = view->values, .objects = FOR_SOLVER};
}
