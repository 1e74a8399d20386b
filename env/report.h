/* A table of fields describes a struct, so that it can be read by key. Reports and settings are
 * both such tables. */
#ifndef SPARGO_ENV_REPORT_H
#define SPARGO_ENV_REPORT_H

#include "env/error.h"
#include "spargo/report.h"

enum field_type {
  FIELD_FLAG,    /* bool */
  FIELD_INTEGER, /* int64_t; the n-th word of `choices`, if any, stands for -1 - n */
  FIELD_REAL,    /* double; likewise */
  FIELD_CHOICE,  /* int: a position in `choices` */
  FIELD_TEXT     /* an array of char, of at most SPARGO_TEXT_SIZE */
};

enum { FOR_CONTEXT = 1, FOR_MATRIX = 2, FOR_SOLVER = 4, FOR_ALL = 7 };

enum slot_role { NO_SLOT, SLOT_METHOD, SLOT_PART, SLOT_COARSENING };

enum { WORD_SIZE = 32 }; /* holds a setting that is text */

struct field {     // NOLINT(clang-analyzer-optin.performance.Padding): grouped by use
  const char *key; /* null ends a table */
  enum field_type type;
  size_t offset;
  const char *help;
  const char *choices; /* words joined by '|' */
  /* For settings only: */
  const char *initial;
  double least, most;
  int object;    /* FOR_... */
  bool per_rank; /* may differ between ranks */
  /* For a solver's settings only: */
  enum slot_role slot; /* it names the kind of a part, and has no member of its own */
  bool is_numbered;    /* of a slot with several parts: a number after its name picks one */
  bool whole_solver;   /* no part reads it */
};

/* A row of a table, for `member` of the struct `owner`. */
#define FIELD_OF(owner, member, name, kind, ...)                                                   \
  { .key = (name), .type = (kind), .offset = offsetof(owner, member), __VA_ARGS__ }
#define SETTING(owner, member, name, kind, default_text, ...)                                      \
  FIELD_OF(owner, member, name, FIELD_##kind, .initial = (default_text), __VA_ARGS__)

struct spargo_report {
  const struct field *fields;
  const void *values;
  int objects;               /* for settings, which of them to show */
  const spargo_report *next; /* whose keys follow these; may be null */
};

/* For settings. Refuses a value that the field does not take. */
spargo_status field_from_text(const struct field *field, const char *text, void *values);
/* Whether the text starts with `length` characters that make a name. */
bool is_plain_word(const char *text, size_t length);

void field_to_text(const struct field *field, const void *values, char text[SPARGO_TEXT_SIZE]);

/* The position of a word among the choices, or -1. */
int choice_find(const char *choices, const char *word);
void choice_to_text(const char *choices, int position, char text[SPARGO_TEXT_SIZE]);

/* Writes the keys that the report shows, joined by commas. */
void report_list_keys(const spargo_report *report, char text[ERROR_SIZE]);
const struct field *report_find(const spargo_report *report, const char *key);

#define TYPE_CHOICES "real32|real64|complex64|complex128"
const char *type_name(spargo_type type);

#endif
