/* Parses and compares settings. */
#include "env/settings.h"

#include "env/communication.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char separators[] = " \t\r\n";

static const char *object_name(int object) {
  return object == FOR_CONTEXT ? "context" : object == FOR_MATRIX ? "matrix" : "solver";
}

void settings_initialize(struct settings *settings) {
  memset(settings, 0, sizeof *settings);
  for (const struct field *field = settings_fields; field->key; field++)
    field_from_text(field, field->initial, settings);
}

enum { MOST_FIELDS = 2 * MOST_LISTED_SETTINGS };

/* Those of contexts, of matrices and then of solvers, and an end. Returns their count. */
static int list_all(struct field fields[MOST_FIELDS]) {
  int count = 0;
  for (; settings_fields[count].key; count++) fields[count] = settings_fields[count];
  count += solver_settings_list(fields + count);
  fields[count].key = NULL;
  return count;
}

static spargo_status refuse_unknown(const char *key, int objects) {
  struct field fields[MOST_FIELDS];
  char keys[ERROR_SIZE], nearest[KEY_SIZE] = "";
  int least = objects & FOR_SOLVER ? settings_tree_suggest(key, nearest) : INT_MAX;
  for (const struct field *field = settings_fields; field->key; field++) {
    if (!(field->object & objects) || key_distance(key, field->key) >= least) continue;
    least = key_distance(key, field->key);
    snprintf(nearest, sizeof nearest, "%s", field->key);
  }
  list_all(fields);
  report_list_keys(&(spargo_report){.fields = fields, .objects = objects}, keys);
  return FAIL(SPARGO_BAD_INPUT, "unknown setting '%s'; the nearest is %s; choose from %s", key,
              nearest, keys);
}

/* Where parsed settings go. Keys of the `known` objects are accepted, and those of `objects` take
 * effect. */
struct destination {
  struct settings *settings;
  struct settings_tree *tree;
  int objects, known;
};

static spargo_status parse_pair(struct destination to, char *pair) {
  char *equals = strchr(pair, '=');
  REQUIRE(equals, "'%s' is not a setting; write key=value, with no space around the =", pair);
  *equals = '\0';
  const char *colon = strchr(pair, ':'), *key = colon ? colon + 1 : pair;
  const struct field *field =
      report_find(&(spargo_report){.fields = settings_fields, .objects = FOR_ALL}, key);
  if (!field && !settings_tree_accepts(key)) return refuse_unknown(key, to.known);
  int object = field ? field->object : FOR_SOLVER;
  REQUIRE(object & to.known, "'%s' is a setting of a %s, not of a %s", key, object_name(object),
          object_name(to.known));
  REQUIRE(!colon || (!field && strcmp(key, "name") != 0),
          "'%s' cannot be addressed to a solver by its name", key);
  REQUIRE(!colon || is_plain_word(pair, (size_t)(colon - pair)),
          "'%s' does not start with the name of a solver", pair);
  if (!(object & to.objects)) return SPARGO_SUCCESS;
  return field ? field_from_text(field, equals + 1, to.settings)
               : settings_tree_set(to.tree, pair, equals + 1);
}

static spargo_status parse_text(struct destination to, const char *text) {
  while (text && *(text += strspn(text, separators))) {
    char pair[SPARGO_TEXT_SIZE];
    size_t length = strcspn(text, separators);
    REQUIRE(length < sizeof pair, "the setting that starts '%.40s' is too long", text);
    snprintf(pair, sizeof pair, "%.*s", (int)length, text);
    TRY(parse_pair(to, pair));
    text += length;
  }
  return SPARGO_SUCCESS;
}

static spargo_status parse_environment(struct destination to) {
  to.known = FOR_ALL;
  REQUIRE(!parse_text(to, getenv("SPARGO_OPTIONS")), "in SPARGO_OPTIONS: %s", spargo_last_error());
  return SPARGO_SUCCESS;
}

spargo_status settings_parse_matrix(struct settings *settings, const char *text) {
  struct destination to = {.settings = settings, .objects = FOR_MATRIX, .known = FOR_MATRIX};
  TRY(parse_text(to, text));
  return parse_environment(to);
}

spargo_status settings_parse_context(struct settings *settings, struct settings_tree *tree,
                                     const char *text) {
  struct destination to = {settings, tree, FOR_ALL, FOR_ALL};
  TRY(parse_text(to, text));
  return parse_environment(to);
}

spargo_status settings_tree_parse(struct settings_tree *tree, const char *text) {
  return parse_text((struct destination){.tree = tree, FOR_SOLVER, FOR_SOLVER}, text);
}

static const char *name_in(const struct settings_tree *tree, const char *otherwise) {
  const struct setting *entry = settings_tree_find(tree, "name");
  return entry ? entry->value : otherwise;
}

spargo_status settings_parse_solver(struct settings_tree *tree,
                                    const struct settings_tree *defaults, bool is_new,
                                    const char *text) {
  struct settings_tree given = {.count = 0}, overrides = {.count = 0};
  TRY(settings_tree_parse(&given, text));
  TRY(parse_environment((struct destination){.tree = &overrides, .objects = FOR_SOLVER}));
  if (is_new) TRY(settings_tree_merge(tree, defaults, NULL));
  char name[VALUE_SIZE];
  const char *old_name = name_in(tree, DEFAULT_SOLVER_NAME);
  snprintf(name, sizeof name, "%s", name_in(&overrides, name_in(&given, old_name)));
  if (is_new || strcmp(name, old_name) != 0) TRY(settings_tree_merge(tree, defaults, name));
  const struct settings_tree *layers[] = {&given, &overrides};
  for (int i = 0; i < LENGTH_OF(layers); i++) {
    TRY(settings_tree_merge(tree, layers[i], NULL));
    TRY(settings_tree_merge(tree, layers[i], name));
  }
  return SPARGO_SUCCESS;
}

static spargo_status compare_with_first(spargo_context *context, const struct settings *settings) {
  struct settings first = *settings;
  TRY(ranks_broadcast(context, 0, &first, sizeof first));
  for (const struct field *field = settings_fields; field->key; field++) {
    char ours[SPARGO_TEXT_SIZE], theirs[SPARGO_TEXT_SIZE];
    field_to_text(field, settings, ours);
    field_to_text(field, &first, theirs);
    REQUIRE(field->per_rank || !strcmp(ours, theirs),
            "%s must be the same on every rank, but is %s on rank 0 and %s on rank %" PRId64,
            field->key, theirs, ours, context->rank);
  }
  return SPARGO_SUCCESS;
}

spargo_status settings_compare(spargo_context *context, const struct settings *settings) {
  if (context->ranks == 1) return SPARGO_SUCCESS;
  return ranks_agree(context, compare_with_first(context, settings));
}

spargo_status spargo_settings_count(int *count) {
  REQUIRE_GIVEN(count);
  struct field fields[MOST_FIELDS];
  *count = list_all(fields);
  return SPARGO_SUCCESS;
}

spargo_status spargo_settings_describe(int index, const char **object, const char **key,
                                       const char **initial, const char **choices,
                                       const char **help) {
  struct field fields[MOST_FIELDS];
  REQUIRE(index >= 0 && index < list_all(fields), "there is no setting number %d", index);
  const struct field *field = &fields[index];
  const char *words = field->type == FIELD_FLAG ? "no|yes" : field->choices;
  if (object) *object = object_name(field->object);
  if (key) *key = field->key;
  if (initial) *initial = field->initial;
  if (choices) *choices = words ? words : "";
  if (help) *help = field->help;
  return SPARGO_SUCCESS;
}
