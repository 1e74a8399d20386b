/* A rank holds its rows as two blocks: the local one, whose columns it owns, and the remote one,
 * whose columns are its ghosts. */
#ifndef SPARGO_BASE_MATRIX_H
#define SPARGO_BASE_MATRIX_H

#include "base/layout/halo.h"
#include "base/matrix/format.h"
#include "base/operator.h"
#include "spargo/matrix.h"

struct triplet_list {
  struct triplet *items;
  int64_t count, capacity;
};

/* What has been inserted since the last assembly. */
struct pending {
  struct arena arena;
  struct entries local; /* of the local block, in backend memory */
  int64_t capacity;
  struct triplet_list buffered; /* small insertions, not yet looked at */
  struct triplet_list foreign;  /* not of the local block */
  spargo_status failure;        /* of an insertion that stopped half way */
};

struct block {
  struct csr csr;
  struct format *format;
};

struct storage {
  struct block local, remote;
  struct halo *halo; /* null on one rank, where there is no remote block */
};

/* The keys that assembly fills in. */
struct matrix_summary {
  int64_t rows, cols, entries, local_entries, halo_columns, bytes;
  int scalar, format;
  char format_reason[SPARGO_TEXT_SIZE];
};

/* Those that inspection does. */
struct matrix_properties {
  bool known;
  bool symmetric, symmetric_to_rounding, hermitian, hermitian_to_rounding, positive_diagonal;
  int64_t zero_diagonals;
  char advice[SPARGO_TEXT_SIZE];
};

struct spargo_matrix {
  struct object object;
  spargo_operator op; /* with the layouts and the type */
  struct settings settings;
  struct pending pending;
  struct storage storage;
  int64_t assemblies;
  spargo_matrix *transposes[2]; /* plain and conjugate, made when first needed */
  struct matrix_summary summary;
  struct matrix_properties properties;
  spargo_report report, settings_report;
};

/* Local. In CSR, and with no `symmetric` setting. */
spargo_status matrix_create_plain(spargo_layout *rows, spargo_layout *columns, spargo_type type,
                                  spargo_matrix **matrix);
spargo_status matrix_check_assembled(const spargo_matrix *matrix);

/* Local. */
spargo_status matrix_insert_list(spargo_matrix *matrix, int64_t count,
                                 const struct triplet *triplets);
spargo_status matrix_insert_matrix(spargo_matrix *matrix, const spargo_matrix *source,
                                   struct selection selection);
spargo_status matrix_flush(spargo_matrix *matrix);
void pending_clear(struct pending *pending);

/* Local. Entries from `first` of a block, at global indices, in backend memory of the arena. */
spargo_status matrix_export(struct arena *arena, const spargo_matrix *matrix,
                            const struct block *block, int64_t first, int64_t count,
                            struct selection selection, struct batch *batch);

/* Collective. Sends each triplet to the owner of its row. `received` lies in the arena. */
spargo_status triplets_deliver(struct arena *arena, const spargo_layout *rows,
                               const struct triplet_list *list, struct triplet_list *received);

/* Collective. */
spargo_status matrix_assemble(spargo_matrix *matrix);

/* Collective. Gives the blocks of `storage` their formats. On success that storage, whose new
 * arrays are in the arena, becomes the matrix's; on a failure the matrix is as it was. */
spargo_status matrix_adopt(spargo_matrix *matrix, struct arena *arena, struct storage storage,
                           enum format_name format);

/* Collective. Fills in `properties`. */
spargo_status matrix_inspect(spargo_matrix *matrix);
/* Local. The magnitude of each row's largest entry, in the matrix's type. */
void matrix_measure_rows(const spargo_matrix *matrix, void *largest);

/* Fills in the product's workspace and skip flag. */
spargo_status matrix_product(spargo_matrix *matrix, struct product product);

extern const struct operator_calls matrix_operator_calls;

#endif
