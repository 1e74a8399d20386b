/* Parses and compares settings. */
#include "env/settings.h"

#include "env/communication.h"
#include "env/plain_locale.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char separators[] = " \t\r\n";

static const char *object_name(int object) {
  return object == FOR_CONTEXT ? "context" : object == FOR_MATRIX ? "matrix" : "solver";
}

static bool parse_number(const char *text, double *number) {
  PLAIN_LOCALE;
  char *end;
  *number = strtod(text, &end);
  return end != text && !*end;
}

static spargo_status set_field(struct settings *settings, const struct field *field,
                               const char *text) {
  void *value = (char *)settings + field->offset;
  const char *choices = field->type == FIELD_FLAG ? "no|yes" : field->choices;
  int position = choice_find(choices, text);
  if (field->type == FIELD_FLAG || field->type == FIELD_CHOICE) {
    REQUIRE(position >= 0, "%s cannot be '%s'; choose from %s", field->key, text, choices);
    if (field->type == FIELD_FLAG) *(bool *)value = position;
    if (field->type == FIELD_CHOICE) *(int *)value = position;
    return SPARGO_SUCCESS;
  }
  bool whole = field->type == FIELD_INTEGER;
  double number = -1 - position;
  REQUIRE(position >= 0 || (parse_number(text, &number) && number >= field->least &&
                            number <= field->most && (!whole || number == floor(number))),
          "%s cannot be '%s'; give a %snumber from %g to %.10g%s%s", field->key, text,
          whole ? "whole " : "", field->least, field->most, choices ? ", or " : "",
          choices ? choices : "");
  if (whole) *(int64_t *)value = (int64_t)number;
  if (!whole) *(double *)value = number;
  return SPARGO_SUCCESS;
}

void settings_initialize(struct settings *settings) {
  memset(settings, 0, sizeof *settings);
  for (const struct field *field = settings_fields; field->key; field++)
    set_field(settings, field, field->initial);
}

/* Keys of the `known` objects are accepted, and those of `objects` take effect. */
static spargo_status parse_pair(struct settings *settings, int objects, int known, char *pair) {
  char *equals = strchr(pair, '=');
  REQUIRE(equals, "'%s' is not a setting; write key=value, with no space around the =", pair);
  *equals = '\0';
  const struct field *field = report_find(&(spargo_report){settings_fields, NULL, ~0}, pair);
  if (!field) {
    char keys[ERROR_SIZE];
    report_list_keys(&(spargo_report){settings_fields, NULL, known}, keys);
    return FAIL(SPARGO_BAD_INPUT, "unknown setting '%s'; choose from %s", pair, keys);
  }
  REQUIRE(field->object & known, "'%s' is a setting of a %s, not of a %s", pair,
          object_name(field->object), object_name(known));
  return field->object & objects ? set_field(settings, field, equals + 1) : SPARGO_SUCCESS;
}

static spargo_status parse_text(struct settings *settings, int objects, int known,
                                const char *text) {
  while (text && *(text += strspn(text, separators))) {
    char pair[SPARGO_TEXT_SIZE];
    size_t length = strcspn(text, separators);
    REQUIRE(length < sizeof pair, "the setting that starts '%.40s' is too long", text);
    snprintf(pair, sizeof pair, "%.*s", (int)length, text);
    TRY(parse_pair(settings, objects, known, pair));
    text += length;
  }
  return SPARGO_SUCCESS;
}

spargo_status settings_parse(struct settings *settings, int objects, const char *text) {
  TRY(parse_text(settings, objects, objects, text));
  REQUIRE(!parse_text(settings, objects, ~0, getenv("SPARGO_OPTIONS")), "in SPARGO_OPTIONS: %s",
          spargo_last_error());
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
  return spargo_report_count_keys(&(spargo_report){settings_fields, NULL, ~0}, count);
}

spargo_status spargo_settings_describe(int index, const char **object, const char **key,
                                       const char **initial, const char **choices,
                                       const char **help) {
  int count;
  TRY(spargo_settings_count(&count));
  REQUIRE(index >= 0 && index < count, "there is no setting number %d", index);
  const struct field *field = &settings_fields[index];
  const char *words = field->type == FIELD_FLAG ? "no|yes" : field->choices;
  if (object) *object = object_name(field->object);
  if (key) *key = field->key;
  if (initial) *initial = field->initial;
  if (choices) *choices = words ? words : "";
  if (help) *help = field->help;
  return SPARGO_SUCCESS;
}
