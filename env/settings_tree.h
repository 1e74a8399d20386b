/* A solver's settings: a tree of key=value text, in which a key is a path such as
 * precond.smoother.fill_levels. Each part of the solver reads its own keys, and inherits those that
 * it lacks from the parts above it. This file knows no algorithm. */
#ifndef SPARGO_ENV_SETTINGS_TREE_H
#define SPARGO_ENV_SETTINGS_TREE_H

#include "env/report.h"

enum { KEY_SIZE = 128, VALUE_SIZE = 32, MOST_SETTINGS = 128, MOST_LISTED_SETTINGS = 64 };

/* The first component of the path of every part. */
#define ROOT_PATH "precond"

struct setting {
  char key[KEY_SIZE];     /* may start with "name:", for the solver of that name alone */
  char value[VALUE_SIZE]; /* as field_to_text writes it, so that equal values have equal text */
};

struct settings_tree {
  int count;
  struct setting entries[MOST_SETTINGS];
};

/* Fills in the field of each key in the manual, and returns their count. base/solver/kinds.c
 * defines it, from the tables of the kinds. */
int solver_settings_list(struct field fields[MOST_LISTED_SETTINGS]);

/* Whether a solver could read this key, which has no name in front. */
bool settings_tree_accepts(const char *key);
/* For a key that it does not accept: the nearest one that it does, and the edit distance to it. */
int settings_tree_suggest(const char *key, char nearest[KEY_SIZE]);

/* Checks the value, and stores it. The key must be one that is accepted. */
spargo_status settings_tree_set(struct settings_tree *tree, const char *key, const char *value);
/* Null if the tree does not have that very key. */
const struct setting *settings_tree_find(const struct settings_tree *tree, const char *key);
/* The value of that very key, or else its default in the manual. */
const char *settings_tree_value(const struct settings_tree *tree, const char *key);
bool setting_is_default(const struct setting *entry);
/* Copies the entries that are addressed to this name, or with a null name those that have none. */
spargo_status settings_tree_merge(struct settings_tree *tree, const struct settings_tree *source,
                                  const char *name);
/* Collective. Fails, naming the difference, unless the ranks hold the same settings. */
spargo_status settings_tree_compare(spargo_context *context, const struct settings_tree *tree);

/* The entry that gives a field its value for the part at `path`, or null for the field's default.
 * That is the nearest up the path with the field's last component, and then the field's own key. */
const struct setting *settings_tree_look_up(const struct settings_tree *tree, const char *path,
                                            const struct field *field);

/* What a part has read, so that it can tell whether a change of settings concerns it. */
enum { MOST_READINGS = 16 };
struct readings {
  int count;
  struct reading {
    const struct field *field;
    char value[VALUE_SIZE];
  } of[MOST_READINGS];
};

/* Fills in `values` for the table's fields, but for its slots, and adds them to the readings. */
spargo_status settings_tree_read(const struct settings_tree *tree, const char *path,
                                 const struct field *fields, void *values,
                                 struct readings *readings);
bool readings_changed(const struct readings *readings, const struct settings_tree *tree,
                      const char *path);
/* Sets used[i] for each entry i of the tree that was read. */
void readings_mark(const struct readings *readings, const struct settings_tree *tree,
                   const char *path, bool used[MOST_SETTINGS]);
/* Writes "fill_levels=1 ordering=natural", or the like. */
void readings_to_text(const struct readings *readings, char text[SPARGO_TEXT_SIZE]);

/* A tree as a report: the manual's keys with their defaults, and then any others that it has. */
struct settings_view {
  spargo_report report;
  struct field fields[MOST_LISTED_SETTINGS + MOST_SETTINGS + 1];
  union setting_value {
    double aligned;
    char text[VALUE_SIZE];
  } values[MOST_LISTED_SETTINGS + MOST_SETTINGS];
};

/* The view points into the tree. Call this again after each change. */
void settings_view_update(struct settings_view *view, const struct settings_tree *tree);

/* The last component of a key. */
const char *key_leaf(const char *key);
/* Drops the number at the end of each component, so that precond.field2 becomes precond.field. */
void key_without_numbers(const char *key, char general[KEY_SIZE]);
/* The fewest insertions, deletions and changes of a character between two keys. */
int key_distance(const char *a, const char *b);

#endif
