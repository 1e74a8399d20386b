/* One rank's share of a matrix or of some vectors, in host memory, on the way from or to a file. */
#ifndef SPARGO_BASE_IO_TABLE_H
#define SPARGO_BASE_IO_TABLE_H

#include "env/communication.h"

#define SYMMETRY_CHOICES "general|symmetric|skew-symmetric|hermitian"
enum symmetry { GENERAL, SYMMETRIC, SKEW_SYMMETRIC, HERMITIAN };

struct table {
  struct arena *arena;
  int64_t rows, columns; /* of the whole */
  bool is_complex;
  bool is_dense;          /* the file stores every entry */
  enum symmetry symmetry; /* unless general, one triangle stands for both */

  int64_t count, capacity;
  spargo_type index_type;
  void *row_of, *column_of; /* global, from 0 */
  double *values;           /* one or two for each entry */
  /* If not null, the entries are those of consecutive rows, in CSR form, with no `row_of`. */
  int64_t *offsets;
  int64_t first_row, end_row;
};

static inline int table_parts(const struct table *table) { return table->is_complex ? 2 : 1; }

static inline spargo_type table_type(const struct table *table) {
  return table->is_complex ? SPARGO_COMPLEX128 : SPARGO_REAL64;
}

static inline int64_t index_at(const struct table *table, const void *indices, int64_t entry) {
  return table->index_type == SPARGO_INT32 ? ((const int32_t *)indices)[entry]
                                           : ((const int64_t *)indices)[entry];
}

static inline void set_index(const struct table *table, void *indices, int64_t entry,
                             int64_t index) {
  if (table->index_type == SPARGO_INT32)
    ((int32_t *)indices)[entry] = (int32_t)index;
  else
    ((int64_t *)indices)[entry] = index;
}

/* Sets the sizes, and the narrowest indices that suit them. */
void table_set_shape(struct table *table, int64_t rows, int64_t columns);
/* Makes room for at least `capacity` entries, and keeps those that are there. */
spargo_status table_reserve(struct table *table, int64_t capacity);
/* Moves `count` triplets from one place in the table to another. */
void table_move_entries(struct table *table, int64_t from, int64_t count, int64_t to);
void table_free(struct table *table);
/* Turns CSR form into triplets. */
spargo_status table_list_rows(struct table *table);
/* Leaves triplets. */
spargo_status table_transpose(struct table *table);
/* Turns triplets, whose rows are below `rows`, into CSR form. A row's entries keep their order. */
spargo_status table_group_rows(struct table *table, int64_t rows);

/* How many values a dense table stores, at most INT64_MAX. */
int64_t table_dense_count(const struct table *table);
/* Gives indices to dense values, whose first has this position among all that the file stores. */
void table_place_dense(struct table *table, int64_t position, bool by_rows);

/* Collective. The sums of `count` over the ranks before this one, and over all. */
spargo_status sum_counts(spargo_context *context, int64_t count, int64_t *before, int64_t *total);

/* Collective. Sends each entry to the rank that owns its row, and puts the table in CSR form over
 * that rank's local indices. */
spargo_status table_send_to_owners(struct table *table, const spargo_layout *layout);

#endif
