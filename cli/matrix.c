#include "matrix.h"

#include "problems.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

spargo_matrix *load_matrix(struct command *command, spargo_vector **rhs) {
  /* A symmetric matrix's lone triangle would solve without complaint, to a wrong x. */
  struct text triangular = text_at(spargo_context_settings(command->context), "petsc_triangular");
  bool doubts_triangle = command->run == run_solve && !strcmp(triangular.text, "auto");
  const char *settings = doubts_triangle ? "format=csr petsc_triangular=no" : "format=csr";
  spargo_matrix *matrix;
  double start = start_clock(command->context);
  if (command->problem) {
    struct problem problem;
    create_problem(command->problem, &problem);
    matrix = assemble_problem(command, &problem, settings);
    destroy_problem(&problem);
    if (rhs) *rhs = NULL;
  } else {
    check(rhs ? spargo_matrix_read_system(command->context, command->input, settings, &matrix, rhs)
              : spargo_matrix_read(command->context, command->input, settings, &matrix));
  }
  double seconds = stop_clock(command->context, start);

  struct results *results = &command->results;
  add_text(results, "matrix", command->problem ? command->problem : command->input);
  const char *keys[] = {"rows", "cols", "entries", "scalar"};
  for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
    add_from_report(results, spargo_matrix_report(matrix), keys[i]);
  add_integer(results, "ranks", command->ranks);
  add_from_report(results, spargo_context_report(command->context), "backend");
  add_from_report(results, spargo_context_report(command->context), "backend_reason");
  add_real(results, "load_seconds", seconds);
  return matrix;
}

struct rows describe_rows(const spargo_matrix *matrix) {
  spargo_layout *layout;
  spargo_type type;
  int64_t first, end;
  check(spargo_matrix_get_shape(matrix, &layout, NULL, &type));
  check(spargo_layout_get_range(layout, &first, &end));
  bool is_complex = type == SPARGO_COMPLEX64 || type == SPARGO_COMPLEX128;
  return (struct rows){.first = first, .count = end - first, .parts = is_complex ? 2 : 1};
}

struct rows copy_rows(const spargo_matrix *matrix) {
  struct rows rows = describe_rows(matrix);
  int64_t entries = integer_at(spargo_matrix_report(matrix), "local_entries");
  rows.offsets = allocate(rows.count + 1, sizeof *rows.offsets);
  rows.columns = allocate(entries, sizeof *rows.columns);
  rows.values = allocate(entries * rows.parts, sizeof *rows.values);
  check(spargo_matrix_get_rows(matrix, spargo_host_array(rows.offsets, SPARGO_INT64),
                               spargo_host_array(rows.columns, SPARGO_INT64),
                               host_values(rows.values, rows.parts)));
  return rows;
}

void free_rows(struct rows *rows) {
  free(rows->offsets);
  free(rows->columns);
  free(rows->values);
}

spargo_status set_format(spargo_matrix *matrix, const char *name) {
  char setting[SPARGO_TEXT_SIZE + 8];
  snprintf(setting, sizeof setting, "format=%s", name);
  return spargo_matrix_configure(matrix, setting);
}

static const char *format_choices(void) {
  const char *key = "", *choices = "";
  for (int i = 0; strcmp(key, "format") != 0; i++)
    check(spargo_settings_describe(i, NULL, &key, NULL, &choices, NULL));
  return choices;
}

static bool is_choice(const char *choices, const char *name) {
  size_t length = strlen(name);
  for (const char *at = choices; at; at = strchr(at, '|')) {
    at += *at == '|';
    if (!strncmp(at, name, length) && (!at[length] || at[length] == '|')) return true;
  }
  return false;
}

struct formats list_formats(const char *names) {
  const char *choices = format_choices();
  if (!strcmp(names, "all")) names = choices;
  struct formats formats = {.count = 1};
  for (const char *at = names; *at; at++) formats.count += *at == ',' || *at == '|';
  formats.each = allocate(formats.count, sizeof *formats.each);
  for (int i = 0; i < formats.count; i++, names += strcspn(names, ",|") + 1) {
    char *name = formats.each[i].name.text;
    snprintf(name, SPARGO_TEXT_SIZE, "%.*s", (int)strcspn(names, ",|"), names);
    if (!is_choice(choices, name))
      quit(EXIT_BAD_INPUT, "format cannot be '%s'; choose from %s, or all", name, choices);
  }
  return formats;
}

bool try_format(spargo_matrix *matrix, struct format *format) {
  spargo_status status = set_format(matrix, format->name.text);
  if (status == SPARGO_UNSUPPORTED || status == SPARGO_OUT_OF_MEMORY) {
    snprintf(format->refusal.text, SPARGO_TEXT_SIZE, "%s", spargo_last_error());
    return false;
  }
  check(status);
  return true;
}

void finish_formats(struct formats *formats, struct results *results) {
  begin_list(results, "refused");
  for (const struct format *format = formats->each; format < formats->each + formats->count;
       format++) {
    if (!format->refusal.text[0]) continue;
    begin_item(results);
    add_text(results, "format", format->name.text);
    add_text(results, "reason", format->refusal.text);
  }
  end_list(results);
  free(formats->each);
}
