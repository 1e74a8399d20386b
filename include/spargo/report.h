/* A report is a live view, read by key, of an object's results or settings. It belongs to the
 * object and lasts as long. Reading one is local. */
#ifndef SPARGO_REPORT_H
#define SPARGO_REPORT_H

#include "types.h"

typedef enum {
  SPARGO_KIND_FLAG = 0, /* the integer 0 or 1, or the text "no" or "yes" */
  SPARGO_KIND_INTEGER = 1,
  SPARGO_KIND_REAL = 2,
  SPARGO_KIND_TEXT = 3
} spargo_kind;

#define SPARGO_TEXT_SIZE 512 /* holds any value as text */

SPARGO_API spargo_status spargo_report_get_integer(const spargo_report *report, const char *key,
                                                   int64_t *value);
/* Also reads integers. To both, a setting that holds a word, such as auto, is negative. */
SPARGO_API spargo_status spargo_report_get_real(const spargo_report *report, const char *key,
                                                double *value);
/* Reads a value of any kind into `size` bytes. Too small a buffer is an error. */
SPARGO_API spargo_status spargo_report_get_text(const spargo_report *report, const char *key,
                                                size_t size, char value[]);

/* Lists the keys, by `index` from 0 to below the count. Outputs that are null are skipped. */
SPARGO_API spargo_status spargo_report_count_keys(const spargo_report *report, int *count);
SPARGO_API spargo_status spargo_report_describe_key(const spargo_report *report, int index,
                                                    const char **key, spargo_kind *kind,
                                                    const char **help);

/* Lists every setting, with no context. `object` is "context", "matrix" or "solver". `choices` is
 * the words that it takes, joined by '|', or "" if it takes only a number. */
SPARGO_API spargo_status spargo_settings_count(int *count);
SPARGO_API spargo_status spargo_settings_describe(int index, const char **object, const char **key,
                                                  const char **initial, const char **choices,
                                                  const char **help);

#endif
