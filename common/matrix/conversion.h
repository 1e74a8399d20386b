/* The steps that analyse CSR and convert it to the layouts of common/products.h.
 *
 * Every format is a hybrid. A row that its layout cannot hold whole is called odd. The step that
 * fills the layout gives that row's length in `odd`, and 0 for other rows. Odd rows are then copied
 * into a small CSR remainder. */
#ifndef SPARGO_COMMON_MATRIX_CONVERSION_H
#define SPARGO_COMMON_MATRIX_CONVERSION_H

#include "common/kernels.h"
#include "common/products.h"

/* Sums and maxima that analysis keeps. */
enum { TALLY_ENTRIES, TALLY_ODD, TALLY_SLOTS, TALLY_LONGEST, TALLIES };

/* A step with a `spacing` above 1 takes a sample: one item from each stretch of that many. */

struct find_lengths_arguments {
  STEP_FIELDS;
  const int64_t *offsets;
  int64_t *lengths;
};

/* A row is chosen if it has entries between the scanned `starts`. */
struct mark_chosen_rows_arguments {
  STEP_FIELDS;
  const int64_t *starts;
  int64_t *marks;
};

struct list_chosen_rows_arguments {
  STEP_FIELDS;
  const int64_t *starts, *places;
  struct csr chosen;
};

struct copy_chosen_rows_arguments {
  STEP_FIELDS;
  struct csr matrix, chosen;
};

/* Raises `longest` to the length of each row that it leaves cut. */
struct cut_chunks_arguments {
  STEP_FIELDS;
  struct balanced_csr layout;
  int64_t *longest;
};

struct count_columns_arguments {
  STEP_FIELDS;
  const int32_t *indices;
  int64_t spacing;
  int64_t *uses;
};

/* Takes the last `count` of the columns, which are sorted by their uses. */
struct choose_hot_columns_arguments {
  STEP_FIELDS;
  const int64_t *uses, *columns;
  int32_t *hot, *codes; /* `codes` starts at zero, and gets each hot column's negative index */
  int64_t *hits;
};

struct encode_hot_columns_arguments {
  STEP_FIELDS;
  const int32_t *indices, *codes;
  int32_t *encoded;
};

/* A histogram of the diagonals, in uses[column - row + rows]. */
struct count_diagonals_arguments {
  STEP_FIELDS;
  struct csr matrix;
  int64_t spacing;
  int32_t *uses;
};

struct ranked {
  int64_t item, uses;
};

/* Lists, in any order, the diagonals with at least `least` uses. TALLY_SLOTS counts them, and
 * TALLY_ENTRIES those with any. */
struct list_diagonals_arguments {
  STEP_FIELDS;
  const int32_t *uses;
  int64_t rows, least;
  struct ranked *list;
  int64_t *tallies;
};

/* Tallies the sample's entries, and those of rows that would be odd. */
struct try_diagonals_arguments {
  STEP_FIELDS;
  struct csr matrix;
  struct diagonals layout;
  int64_t spacing;
  int64_t *tallies;
};

struct fill_diagonals_arguments {
  STEP_FIELDS;
  struct csr matrix;
  struct diagonals layout;
  int64_t *odd;
};

/* Compares the entries below the main diagonal with the stored ones above it. */
struct check_mirrors_arguments {
  STEP_FIELDS;
  struct csr matrix;
  struct diagonals layout;
  int64_t *odd;
};

/* Zeroes the entries of odd rows that the diagonals hold too. */
struct clear_held_entries_arguments {
  STEP_FIELDS;
  struct csr odd_rows;
  struct diagonals layout;
};

/* These two steps take each place of the diagonals, slice by slice, so that neighbouring threads
 * read the same part of CSR. A map gives the entry for each, or -1, and then the same for mirrors.
 */
struct map_diagonals_arguments {
  STEP_FIELDS;
  struct csr matrix;
  struct diagonals layout;
  int32_t *map;
};

/* Sets `misfit` if an entry differs from its mirror, unless both rows are odd. */
struct refresh_diagonals_arguments {
  STEP_FIELDS;
  struct csr matrix, odd_rows;
  struct diagonals layout;
  const int32_t *map; /* may be null */
  int64_t *misfit;
};

/* Rows are hashed into buckets. A bucket's example is its sampled row of highest number, or failing
 * that any row of highest number, so it does not depend on the order of the threads. */
enum { CLASS_BUCKETS = 1 << 15 };
#define SAMPLED_EXAMPLE ((int64_t)1 << 32)

struct count_classes_arguments {
  STEP_FIELDS;
  struct csr matrix;
  int64_t spacing;
  struct ranked *buckets; /* `item` is 1 + the example, plus SAMPLED_EXAMPLE if it was sampled */
  bool sampling;          /* only a sample counts uses */
};

struct fill_class_table_arguments {
  STEP_FIELDS;
  struct csr matrix;
  struct diagonals layout;
  const int64_t *examples; /* of classes 1, 2, ... */
};

struct fill_classes_arguments {
  STEP_FIELDS;
  struct csr matrix;
  struct diagonals layout;
  const uint8_t *bucket_classes;
  int64_t *odd;
};

/* Sets `misfit` if a row that is not odd differs from its class. */
struct check_classes_arguments {
  STEP_FIELDS;
  struct csr matrix, odd_rows;
  struct diagonals layout;
  int64_t *misfit;
};

/* Rows longer than `limit` are odd. Gives each slice's width in `starts`, if there are any. */
struct measure_slices_arguments {
  TEAM_FIELDS;
  struct csr matrix;
  struct slices layout;
  int64_t limit, spacing;
  int64_t *tallies;
};

struct widen_slices_arguments {
  STEP_FIELDS;
  int64_t *starts;
  int64_t width;
};

struct list_slice_diagonals_arguments {
  TEAM_FIELDS;
  struct csr matrix;
  struct slices layout;
  int64_t limit;
};

struct fill_slices_arguments {
  TEAM_FIELDS;
  struct csr matrix;
  struct slices layout;
  int64_t limit;
  int32_t padding;        /* the column of padding entries */
  int64_t *odd;           /* null to write the values alone */
  const uint16_t *places; /* those of the same tiles without halves, which save a search; or null */
};

struct round_to_halves_arguments {
  STEP_FIELDS;
  float *values;
};

/* Until the layout has lists: orders each tile's rows by falling length, and puts the length of its
 * list in `list_starts`, or `room` + 1 if that is less. Then: writes the lists that have room. Rows
 * over the limit count as empty. A team of `lanes` takes a row. */
struct arrange_tiles_arguments {
  struct csr matrix;
  struct slices layout;
  int64_t limit;
  int room, lanes;
};

/* Tallies the longest list, and the entries of tiles whose lists are longer than `room`. */
struct measure_tiles_arguments {
  STEP_FIELDS;
  struct csr matrix;
  const int64_t *list_starts;
  int64_t room;
  int64_t *tallies;
};

struct find_entry_rows_arguments {
  STEP_FIELDS;
  struct csr matrix;
  int32_t *rows;
};

struct scale_starts_arguments {
  STEP_FIELDS;
  const int64_t *starts;
  int64_t factor;
  int32_t *scaled;
};

/* Block CSR (BSR), with row-major blocks. With no values, only counts each block row's blocks in
 * `starts`. */
struct fill_blocks_arguments {
  STEP_FIELDS;
  struct csr matrix;
  int64_t size;
  int64_t *starts;
  int32_t *indices;
  void *values;
};

/* Row and column i of a reordered block are the source's order[i]; `places` is the inverse. */
struct ordering {
  int32_t *order, *places;
};

struct key_reordered_arguments {
  STEP_FIELDS;
  struct csr matrix;
  const int32_t *places;
  int column_bits;
  int64_t *keys;
};

/* Finds each entry's source, and keeps it in `map` if there is one, or with `mapped` reads it. */
struct reorder_values_arguments {
  STEP_FIELDS;
  struct csr matrix, reordered;
  const int32_t *order;
  int32_t *map;
  bool mapped;
};

/* Ends a product whose sums are in the new order. */
struct restore_order_arguments {
  STEP_FIELDS;
  struct product product;
  const void *sums;
  const int32_t *places;
};

#define CONVERSION_STEPS(X)                                                                        \
  X(UNTYPED_STEP, find_lengths)                                                                    \
  X(UNTYPED_STEP, mark_chosen_rows)                                                                \
  X(UNTYPED_STEP, list_chosen_rows)                                                                \
  X(STEP, copy_chosen_rows)                                                                        \
  X(UNTYPED_STEP, cut_chunks)                                                                      \
  X(UNTYPED_STEP, count_columns)                                                                   \
  X(UNTYPED_STEP, choose_hot_columns)                                                              \
  X(UNTYPED_STEP, encode_hot_columns)                                                              \
  X(UNTYPED_STEP, count_diagonals)                                                                 \
  X(UNTYPED_STEP, list_diagonals)                                                                  \
  X(STEP, try_diagonals)                                                                           \
  X(STEP, fill_diagonals)                                                                          \
  X(STEP, check_mirrors)                                                                           \
  X(STEP, clear_held_entries)                                                                      \
  X(UNTYPED_STEP, map_diagonals)                                                                   \
  X(STEP, refresh_diagonals)                                                                       \
  X(STEP, count_classes)                                                                           \
  X(STEP, fill_class_table)                                                                        \
  X(STEP, fill_classes)                                                                            \
  X(STEP, check_classes)                                                                           \
  X(UNTYPED_TEAM_STEP, measure_slices)                                                             \
  X(UNTYPED_STEP, widen_slices)                                                                    \
  X(UNTYPED_TEAM_STEP, list_slice_diagonals)                                                       \
  X(TEAM_STEP, fill_slices)                                                                        \
  X(UNTYPED_STEP, round_to_halves)                                                                 \
  X(UNTYPED_NATIVE, arrange_tiles)                                                                 \
  X(UNTYPED_STEP, measure_tiles)                                                                   \
  X(UNTYPED_STEP, find_entry_rows)                                                                 \
  X(UNTYPED_STEP, scale_starts)                                                                    \
  X(STEP, fill_blocks)                                                                             \
  X(UNTYPED_STEP, key_reordered)                                                                   \
  X(STEP, reorder_values)                                                                          \
  X(STEP, restore_order)

#endif
