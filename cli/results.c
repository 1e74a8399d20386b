#include "command.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

struct result {
  struct result *next;
  const char *list; /* null outside one */
  int item;         /* from 1; 0 is the list itself, which has no key */
  const char *key;
  spargo_kind kind;
  bool is_many;
  double real;
  char text[]; /* as a person reads it */
};

static void add(struct results *results, const char *key, spargo_kind kind, const char *text) {
  size_t size = strlen(text) + 1;
  struct result *result = malloc(sizeof *result + size);
  if (!result) abort_for_memory();
  *result = (struct result){.list = results->list, .item = results->item, .key = key, .kind = kind};
  memcpy(result->text, text, size);
  *(results->last ? &results->last->next : &results->first) = result;
  results->last = result;
}

void add_text(struct results *results, const char *key, const char *value) {
  add(results, key, SPARGO_KIND_TEXT, value);
}

void add_integer(struct results *results, const char *key, int64_t value) {
  char text[32];
  snprintf(text, sizeof text, "%" PRId64, value);
  add(results, key, SPARGO_KIND_INTEGER, text);
}

void add_real(struct results *results, const char *key, double value) {
  char text[32];
  snprintf(text, sizeof text, "%.4g", value);
  add(results, key, SPARGO_KIND_REAL, text);
  results->last->real = value;
}

void add_integers(struct results *results, const char *key, const char *joined) {
  add(results, key, SPARGO_KIND_INTEGER, joined);
  results->last->is_many = true;
}

void add_flag(struct results *results, const char *key, bool value) {
  add(results, key, SPARGO_KIND_FLAG, value ? "yes" : "no");
}

static bool has_key(const struct results *results, const char *key) {
  for (const struct result *result = results->first; result; result = result->next)
    if (result->key && result->list == results->list && result->item == results->item &&
        !strcmp(result->key, key))
      return true;
  return false;
}

void add_from_report(struct results *results, const spargo_report *report, const char *key) {
  int count = 0;
  spargo_report_count_keys(report, &count);
  for (int i = 0; i < count; i++) {
    const char *name;
    spargo_kind kind;
    spargo_report_describe_key(report, i, &name, &kind, NULL);
    if (key ? strcmp(key, name) != 0 : has_key(results, name)) continue;
    if (kind == SPARGO_KIND_REAL)
      add_real(results, name, real_at(report, name));
    else
      add(results, name, kind, text_at(report, name).text);
  }
}

void begin_list(struct results *results, const char *key) {
  results->list = key;
  add(results, NULL, SPARGO_KIND_TEXT, "");
}

void begin_item(struct results *results) { results->item++; }

void end_list(struct results *results) {
  results->list = NULL;
  results->item = 0;
}

void free_results(struct results *results) {
  for (struct result *next; results->first; results->first = next) {
    next = results->first->next;
    free(results->first);
  }
  results->last = NULL;
}

/* A path may hold any bytes, and JSON only UTF-8. */
static void print_json_text(const char *text) {
  putchar('"');
  while (*text) {
    wchar_t letter = 0;
    int length = (int)mbrtowc(&letter, text, strlen(text), &(mbstate_t){0});
    if (length < 0 || letter > 0x10FFFF || letter < ' ')
      printf("\\u%04x", length == 1 ? (unsigned)letter : 0xFFFD);
    else
      printf("%s%.*s", letter == '"' || letter == '\\' ? "\\" : "", length, text);
    text += length < 0 ? 1 : length;
  }
  putchar('"');
}

static void print_json_pair(const struct result *result) {
  printf("\"%s\": ", result->key);
  if (result->kind == SPARGO_KIND_TEXT)
    print_json_text(result->text);
  else if (result->kind == SPARGO_KIND_FLAG)
    printf("%s", result->text[0] == 'y' ? "true" : "false");
  else if (result->kind == SPARGO_KIND_INTEGER)
    printf(result->is_many ? "[%s]" : "%s", result->text);
  else if (isfinite(result->real))
    printf("%.17g", result->real);
  else
    printf("null");
}

static bool is_in_item(const struct result *result) { return result && result->item; }

static bool ends_item(const struct result *result) {
  return !result->next || result->next->item != result->item;
}

static void print_json(const struct result *result) {
  setlocale(LC_CTYPE, "C.UTF-8");
  putchar('{');
  for (const char *separator = "\n  "; result; result = result->next, separator = ",\n  ") {
    printf("%s", separator);
    if (result->key) {
      print_json_pair(result);
      continue;
    }
    printf("\"%s\": [", result->list);
    while (is_in_item(result->next)) {
      printf("%s", !result->key ? "\n    {" : ends_item(result) ? ",\n    {" : ", ");
      result = result->next;
      print_json_pair(result);
      if (ends_item(result)) putchar('}');
    }
    printf("%s", result->key ? "\n  ]" : "]");
  }
  puts("\n}");
}

static int wider(int width, const char *text) {
  return (int)strlen(text) > width ? (int)strlen(text) : width;
}

/* Prints one item's keys or values, in columns as wide as the whole table's. Returns its last. */
static const struct result *print_row(const struct result *cell, const int *widths, int most,
                                      bool keys) {
  for (int column = 0;; column++, cell = cell->next) {
    bool is_padded = !ends_item(cell) && column < most;
    printf("  %-*s", is_padded ? widths[column] : 0, keys ? cell->key : cell->text);
    if (!ends_item(cell)) continue;
    putchar('\n');
    return cell;
  }
}

static const struct result *print_table(const struct result *list) {
  enum { MOST = 64 };
  int widths[MOST] = {0}, column = 0;
  for (const struct result *cell = list->next; is_in_item(cell); cell = cell->next) {
    if (column < MOST) widths[column] = wider(wider(widths[column], cell->key), cell->text);
    column = ends_item(cell) ? 0 : column + 1;
  }
  printf("%s:\n", list->list);
  print_row(list->next, widths, MOST, true);
  while (is_in_item(list->next)) list = print_row(list->next, widths, MOST, false);
  return list;
}

static void print_text(const struct result *first) {
  int width = 0;
  for (const struct result *result = first; result; result = result->next)
    if (!result->list) width = wider(width, result->key);
  for (const struct result *result = first; result; result = result->next) {
    if (!result->list && result->text[0]) printf("%-*s  %s\n", width, result->key, result->text);
    if (!result->list || !is_in_item(result->next)) continue;
    if (result != first) putchar('\n');
    result = print_table(result);
    if (result->next && !result->next->list && result->next->text[0]) putchar('\n');
  }
}

void print_results(const struct results *results, bool json) {
  (json ? print_json : print_text)(results->first);
}
