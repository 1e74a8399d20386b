/* The steps that assemble coordinate (COO) entries into CSR, update its values, export it, or test
 * its diagonal and symmetry. */
#ifndef SPARGO_COMMON_MATRIX_ASSEMBLY_H
#define SPARGO_COMMON_MATRIX_ASSEMBLY_H

#include "common/matrix/values.h"

/* Entries at local indices. A key is row << column_bits | column. */
struct entries {
  int64_t count;
  int column_bits;
  int64_t *keys;
  void *values;
};

/* Raises `wrong` to one more than the position of an offset below its predecessor, or `least`. */
struct check_offsets_arguments {
  STEP_FIELDS;
  const int64_t *offsets;
  int64_t least, *wrong;
};

/* Gives the global rows of the entries from the offset `begin`, in runs that share one search. */
enum { EXPANDED_AT_ONCE = 16 };

struct expand_rows_arguments {
  STEP_FIELDS;
  const int64_t *offsets;
  int64_t begin, entries;
  struct index_map row_map;
  int64_t *rows;
};

/* The keys of a caller's CSR entries, whose indices count from `first`. Raises `outside` if a
 * column is not one of the `width` local ones. */
struct key_given_rows_arguments {
  TEAM_FIELDS;
  const int64_t *offsets;
  const void *columns; /* from the first entry on */
  bool is_wide;        /* they have 64 bits, and not 32 */
  int column_bits;
  int64_t first, width, *keys, *outside;
};

/* Gives the indices of the entries from `begin`, in dense blocks that are stored by rows. */
struct expand_blocks_arguments {
  STEP_FIELDS;
  const int64_t *block_rows, *block_columns;
  int64_t begin, height, width;
  int64_t *rows, *columns;
};

/* An index out of range becomes this plus itself, so that the error can name it. */
#define WRONG_INDEX ((int64_t)1 << 62)

/* From the caller's indices to global ones from 0. Negative ones stay so. */
struct translate_indices_arguments {
  STEP_FIELDS;
  const int64_t *given;
  int64_t first, size;
  bool local;
  struct index_map owned, ghosts;
  int64_t *globals;
};

/* Entries at global indices. The values may be null, for zeros. */
struct batch {
  const int64_t *rows, *columns;
  const void *values;
};

/* An entry lies in this rank's local block, in its remote one, or in neither. One scan counts all
 * three kinds, each in KIND_BITS of its own. */
enum entry_kind { LOCAL_ENTRY, REMOTE_ENTRY, FOREIGN_ENTRY };
enum { KIND_BITS = 21 };
#define COUNT_OF_KIND(counts, kind) ((counts) >> KIND_BITS * (kind) & ((1 << KIND_BITS) - 1))

struct classify_entries_arguments {
  STEP_FIELDS;
  struct batch batch;
  struct index_map row_map, column_map;
  int64_t global_columns;
  int64_t *kinds;
};

struct split_entries_arguments {
  STEP_FIELDS;
  struct batch batch;
  struct index_map row_map, column_map;
  const int64_t *places; /* the scanned kinds */
  struct entries local;  /* appended to */
  struct triplet *remote, *foreign;
};

/* Raises `outside` to one more than the position of a triplet whose column is no ghost. */
struct key_remote_entries_arguments {
  STEP_FIELDS;
  const struct triplet *triplets;
  struct index_map row_map, ghosts;
  struct entries entries;
  int64_t *outside;
};

/* Merges duplicates: keeps one key of each run and, if there are values, their sum. `order` gives
 * each sorted key's value. */
struct sum_runs_arguments {
  STEP_FIELDS;
  struct entries source, target;
  const int64_t *order, *places;
  bool last_only; /* in place of the sum */
};

struct find_offsets_arguments {
  STEP_FIELDS;
  struct entries entries;
  int64_t *offsets;
};

struct unpack_columns_arguments {
  STEP_FIELDS;
  struct entries entries;
  int32_t *indices;
};

/* Raises `outside` to one more than the key of an entry that the pattern lacks. */
struct place_values_arguments {
  STEP_FIELDS;
  struct entries entries;
  struct csr matrix;
  bool add;
  int64_t *outside;
};

enum { BELOW_DIAGONAL = 1, ON_DIAGONAL = 2, ABOVE_DIAGONAL = 4, WHOLE_MATRIX = 7 };

/* Which entries of a matrix to take, and what to make of them. */
struct selection {
  int parts;
  double scale;
  bool transposed, conjugated;
};

/* Entries from `first`, at global indices. Those that are not selected get a negative row. */
struct export_entries_arguments {
  STEP_FIELDS;
  struct csr matrix;
  struct index_map row_map, column_map;
  int64_t first;
  struct selection selection;
  int64_t *rows, *columns;
  void *values;
};

/* Raises each row's `largest`, a real number in the scalar type, to its largest |a_ij|. */
struct measure_rows_arguments {
  TEAM_FIELDS;
  struct csr matrix;
  void *largest;
};

/* What an examination finds. The first four are flags. */
enum {
  FOUND_ASYMMETRY,
  FOUND_LARGE_ASYMMETRY,
  FOUND_NOT_HERMITIAN,
  FOUND_FAR_FROM_HERMITIAN,
  FOUND_NOT_POSITIVE,
  /* These four leave out identity rows, which have nothing but a diagonal. */
  FOUND_COUPLED_NOT_POSITIVE,
  FOUND_COUPLED_NOT_NEGATIVE,
  FOUND_UNFIT_FOR_CG,       /* further from Hermitian than CG can bear */
  FOUND_COLUMN_OF_IDENTITY, /* an entry whose mirror an identity row has lost */
  FOUND_ZERO_DIAGONALS,
  FOUND_SINGULAR_ROW, /* rows less the first whose diagonal cannot be inverted */
  FINDINGS
};

struct extract_diagonal_arguments {
  STEP_FIELDS;
  struct csr matrix;
  struct csr remote;       /* may be empty */
  void *inverse;           /* may be null */
  bool only_identity_rows; /* the others' inverse is 0 */
  int64_t *findings;
};

/* A difference of up to `rounding` times the row's largest entry is put down to rounding. */
struct comparison {
  struct csr matrix;
  struct csr local, remote; /* `matrix` is one of these */
  const void *largest;
  double rounding;
  int64_t *findings;
};

/* Each walk takes a random entry of its row at each step. The walks come in groups with a common
 * start. `ends` gets the row of each after SHORT_WALK steps, and then that of each after LONG_WALK.
 */
enum { SHORT_WALK = 8, LONG_WALK = 32 };
struct walk_randomly_arguments {
  STEP_FIELDS;
  struct csr matrix;
  int64_t walks_per_start;
  int32_t *ends;
};

/* Tests symmetry: compares each a_ij with its mirror a_ji, and with that one's conjugate. */
struct compare_mirrors_arguments {
  TEAM_FIELDS;
  struct comparison comparison;
};

/* Other ranks' entries, transposed, at local indices. A column that is no ghost here is -1. */
struct compare_remote_mirrors_arguments {
  STEP_FIELDS;
  struct comparison comparison;
  const struct triplet *mirrors;
};

#define ASSEMBLY_STEPS(X)                                                                          \
  X(UNTYPED_STEP, check_offsets)                                                                   \
  X(UNTYPED_STEP, expand_rows)                                                                     \
  X(UNTYPED_TEAM_STEP, key_given_rows)                                                             \
  X(UNTYPED_STEP, expand_blocks)                                                                   \
  X(UNTYPED_STEP, translate_indices)                                                               \
  X(UNTYPED_STEP, classify_entries)                                                                \
  X(STEP, split_entries)                                                                           \
  X(STEP, key_remote_entries)                                                                      \
  X(STEP, sum_runs)                                                                                \
  X(UNTYPED_STEP, find_offsets)                                                                    \
  X(UNTYPED_STEP, unpack_columns)                                                                  \
  X(STEP, place_values)                                                                            \
  X(STEP, export_entries)                                                                          \
  X(TEAM_STEP, measure_rows)                                                                       \
  X(STEP, extract_diagonal)                                                                        \
  X(UNTYPED_STEP, walk_randomly)                                                                   \
  X(TEAM_STEP, compare_mirrors)                                                                    \
  X(STEP, compare_remote_mirrors)

#endif
