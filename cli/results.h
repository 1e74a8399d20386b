/* A command's results, held until it has succeeded and then printed as text or as JSON. */
#ifndef SPARGO_CLI_RESULTS_H
#define SPARGO_CLI_RESULTS_H

#include <spargo.h>
#include <stdbool.h>

struct results {
  struct result *first, *last;
  const char *list; /* that values are being added to, or null */
  int item;
};

/* All are local. Keys must outlive the results; text is copied. */
void add_text(struct results *results, const char *key, const char *value);
void add_integer(struct results *results, const char *key, int64_t value);
void add_real(struct results *results, const char *key, double value);
void add_flag(struct results *results, const char *key, bool value);
/* `joined` is such as "1,2", or empty. A list in JSON. */
void add_integers(struct results *results, const char *key, const char *joined);
/* Adds a report's value under the same key; or with a null key, each that is not there yet. */
void add_from_report(struct results *results, const spargo_report *report, const char *key);

/* A list of objects in JSON, and a table in text. Each item has the same keys in the same order. */
void begin_list(struct results *results, const char *key);
void begin_item(struct results *results);
void end_list(struct results *results);

void print_results(const struct results *results, bool json);
void free_results(struct results *results);

#endif
