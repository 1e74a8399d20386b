#include "env/report.h"

#include "env/floating_point.h"
#include "env/plain_locale.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *type_name(spargo_type type) {
  static const char *const names[] = {"real32",     "real64", "complex64",
                                      "complex128", "int32",  "int64"};
  return (unsigned)type < LENGTH_OF(names) ? names[type] : "an unknown type";
}

int choice_find(const char *choices, const char *word) {
  for (int position = 0; choices && *choices; position++) {
    size_t length = strcspn(choices, "|");
    if (length == strlen(word) && !strncmp(choices, word, length)) return position;
    choices += length + (choices[length] == '|');
  }
  return -1;
}

void choice_to_text(const char *choices, int position, char text[SPARGO_TEXT_SIZE]) {
  while (position-- > 0) choices = strchr(choices, '|') + 1;
  snprintf(text, SPARGO_TEXT_SIZE, "%.*s", (int)strcspn(choices, "|"), choices);
}

static int64_t integer_of(const struct field *field, const void *values) {
  const void *value = (const char *)values + field->offset;
  if (field->type == FIELD_CHOICE) return *(const int *)value;
  return field->type == FIELD_FLAG ? *(const bool *)value : *(const int64_t *)value;
}

static double real_of(const struct field *field, const void *values) {
  if (field->type != FIELD_REAL) return (double)integer_of(field, values);
  return *(const double *)((const char *)values + field->offset);
}

void field_to_text(const struct field *field, const void *values, char text[SPARGO_TEXT_SIZE]) {
  if (field->type == FIELD_TEXT) {
    snprintf(text, SPARGO_TEXT_SIZE, "%s", (const char *)values + field->offset);
    return;
  }
  double real = real_of(field, values);
  if (field->type == FIELD_FLAG || field->type == FIELD_CHOICE) {
    choice_to_text(field->type == FIELD_FLAG ? "no|yes" : field->choices, (int)real, text);
  } else if (field->choices && real < 0) {
    choice_to_text(field->choices, -1 - (int)real, text);
  } else if (field->type == FIELD_INTEGER) {
    snprintf(text, SPARGO_TEXT_SIZE, "%" PRId64, integer_of(field, values));
  } else {
    PLAIN_LOCALE;
    snprintf(text, SPARGO_TEXT_SIZE, "%.15g", real);
    if (strtod(text, NULL) != real) snprintf(text, SPARGO_TEXT_SIZE, "%.17g", real);
  }
}

static bool parse_number(const char *text, double *number) {
  PLAIN_LOCALE;
  char *end;
  *number = strtod(text, &end);
  return end != text && !*end;
}

bool is_plain_word(const char *text, size_t length) {
  static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  return length > 0 && length < WORD_SIZE && strspn(text, letters) >= length;
}

spargo_status field_from_text(const struct field *field, const char *text, void *values) {
  void *value = (char *)values + field->offset;
  if (field->type == FIELD_TEXT) {
    REQUIRE(is_plain_word(text, strlen(text)),
            "%s cannot be '%s'; give up to %d letters, digits, underscores and hyphens", field->key,
            text, WORD_SIZE - 1);
    snprintf(value, WORD_SIZE, "%s", text);
    return SPARGO_SUCCESS;
  }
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

/* The index-th field that the report shows, or null. */
static const struct field *field_at(const spargo_report *report, int index) {
  for (const struct field *field = report->fields; field->key; field++)
    if ((!field->object || field->object & report->objects) && index-- == 0) return field;
  return report->next ? field_at(report->next, index) : NULL;
}

/* The struct that holds a field of the report. */
static const void *values_of(const spargo_report *report, const struct field *wanted) {
  for (const struct field *field = report->fields; field->key; field++)
    if (field == wanted) return report->values;
  return values_of(report->next, wanted);
}

const struct field *report_find(const spargo_report *report, const char *key) {
  for (int i = 0;; i++) {
    const struct field *field = field_at(report, i);
    if (!field || !strcmp(field->key, key)) return field;
  }
}

void report_list_keys(const spargo_report *report, char text[ERROR_SIZE]) {
  text[0] = '\0';
  for (int i = 0; field_at(report, i); i++) {
    size_t used = strlen(text);
    snprintf(text + used, ERROR_SIZE - used, "%s%s", i ? ", " : "", field_at(report, i)->key);
  }
}

static spargo_kind kind_of(const struct field *field) {
  static const spargo_kind kinds[] = {[FIELD_FLAG] = SPARGO_KIND_FLAG,
                                      [FIELD_INTEGER] = SPARGO_KIND_INTEGER,
                                      [FIELD_REAL] = SPARGO_KIND_REAL,
                                      [FIELD_CHOICE] = SPARGO_KIND_TEXT,
                                      [FIELD_TEXT] = SPARGO_KIND_TEXT};
  return kinds[field->type];
}

/* Each kind can be read as the kinds that follow it. */
static spargo_status look_up(const spargo_report *report, const char *key, spargo_kind wanted,
                             const void *output, const struct field **field) {
  REQUIRE(report && key && output, "cannot read a report: it, the key or the output is null");
  *field = report_find(report, key);
  if (!*field) {
    char keys[ERROR_SIZE];
    report_list_keys(report, keys);
    return FAIL(SPARGO_BAD_INPUT, "the report has no key '%s'; choose from %s", key, keys);
  }
  REQUIRE(kind_of(*field) <= wanted, "read '%s' with spargo_report_get_%s", key,
          kind_of(*field) == SPARGO_KIND_REAL ? "real" : "text");
  return SPARGO_SUCCESS;
}

spargo_status spargo_report_get_integer(const spargo_report *report, const char *key,
                                        int64_t *value) {
  const struct field *field;
  TRY(look_up(report, key, SPARGO_KIND_INTEGER, value, &field));
  *value = integer_of(field, values_of(report, field));
  return SPARGO_SUCCESS;
}

spargo_status spargo_report_get_real(const spargo_report *report, const char *key, double *value) {
  DEFAULT_FLOATING_POINT;
  const struct field *field;
  TRY(look_up(report, key, SPARGO_KIND_REAL, value, &field));
  *value = real_of(field, values_of(report, field));
  return SPARGO_SUCCESS;
}

spargo_status spargo_report_get_text(const spargo_report *report, const char *key, size_t size,
                                     char *value) {
  DEFAULT_FLOATING_POINT;
  const struct field *field;
  TRY(look_up(report, key, SPARGO_KIND_TEXT, value, &field));
  char text[SPARGO_TEXT_SIZE];
  field_to_text(field, values_of(report, field), text);
  REQUIRE(strlen(text) < size, "'%s' needs %zu bytes, not %zu", key, strlen(text) + 1, size);
  snprintf(value, size, "%s", text);
  return SPARGO_SUCCESS;
}

spargo_status spargo_report_count_keys(const spargo_report *report, int *count) {
  REQUIRE_GIVEN(report);
  REQUIRE_GIVEN(count);
  for (*count = 0; field_at(report, *count);) ++*count;
  return SPARGO_SUCCESS;
}

spargo_status spargo_report_describe_key(const spargo_report *report, int index, const char **key,
                                         spargo_kind *kind, const char **help) {
  REQUIRE_GIVEN(report);
  const struct field *field = field_at(report, index);
  REQUIRE(field, "the report has no key number %d", index);
  if (key) *key = field->key;
  if (kind) *kind = kind_of(field);
  if (help) *help = field->help;
  return SPARGO_SUCCESS;
}
