/* A rank holds its rows as two blocks: the local one, whose columns it owns, and the remote one,
 * whose columns are its ghosts. */
#ifndef SPARGO_BASE_MATRIX_H
#define SPARGO_BASE_MATRIX_H

#include "base/layout/halo.h"
#include "base/matrix/format.h"
#include "base/operator/operator.h"
#include "spargo/matrix.h"

struct triplet_list {
  struct triplet *items;
  int64_t count, capacity;
};

/* Global indices in backend memory. */
struct positions {
  int64_t *rows, *columns;
  int64_t count, capacity;
};

/* What has been inserted since the last assembly. */
struct pending {
  struct arena arena;
  struct entries local; /* of the local block, in backend memory */
  int64_t capacity;
  struct triplet_list remote;   /* of the remote block, in backend memory */
  struct triplet_list foreign;  /* of other ranks' rows */
  struct triplet_list buffered; /* small insertions, not yet looked at */
  struct positions given;       /* with updates=yes: all of the caller's entries, in order */
  bool inserted;                /* by the caller */
  spargo_status failure;        /* of an insertion that stopped half way */
};

struct indexing {
  bool local;
  int first;
};

struct block {
  struct csr csr;
  struct format *format;
};

/* CSR with the global index of each of its rows and columns, in backend memory. */
struct placed_csr {
  struct csr csr;
  spargo_type type;
  struct index_map rows, columns;
};

/* Once adopted, the remote block's values follow the local one's in a single array. */
struct storage {
  struct block local, remote;
  struct halo *halo; /* null on one rank, where there is no remote block */
};

/* A halo and a remote block, with which one rank imitates two. */
struct own_neighbour {
  struct object object;
  struct storage storage;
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
  /* These three look past identity rows, which have nothing but a diagonal. */
  bool suits_cg;             /* it is Hermitian to about nine digits */
  bool has_identity_columns; /* other rows are coupled to such a row */
  bool one_signed;           /* the diagonal is all positive, or all negative */
  int64_t zero_diagonals;
  char advice[SPARGO_TEXT_SIZE];
};

struct spargo_matrix {
  struct object object;
  spargo_operator op; /* with the layouts and the type */
  struct settings settings;
  struct pending pending;
  struct storage storage;
  struct indexing indexing;
  spargo_insert_mode mode;
  struct format_hints format_hints;
  /* format=auto leaves it in CSR until it multiplies, which it never does in a pooled solve. */
  bool defers_format;
  struct ordering ordering;        /* of the local block, once reorder=rcm has needed it */
  struct update_plan *plan;        /* may be null */
  struct constraints *constraints; /* may be null */
  struct own_neighbour *neighbour; /* null but under own_neighbour=yes */
  struct gather_plan *gather;      /* of a submatrix; null otherwise */
  struct object *identity;         /* its submatrices hold this, so that it need not outlive them */
  bool lost_constraints;           /* it was computed from constrained values */
  bool dropped_entries;            /* an assembly failed, and no values have come since */
  int64_t assemblies;              /* grows with every change of values */
  bool lent, stale;                /* stale: new values did not reach the format */
  spargo_matrix *transposes[2];    /* plain and conjugate, made when first needed */
  struct matrix_summary summary;
  struct matrix_properties properties;
  double spectral_bound; /* where the diagonal is 1, once a part has needed it; else 0 */
  spargo_report report, settings_report;
};

/* Local. In CSR, and with no `symmetric` setting. */
spargo_status matrix_create_plain(spargo_layout *rows, spargo_layout *columns, spargo_type type,
                                  spargo_matrix **matrix);
/* Refuses a matrix that has no pattern yet. */
spargo_status matrix_check_pattern(const spargo_matrix *matrix);
/* Also one whose values are lent. */
spargo_status matrix_check_not_lent(const spargo_matrix *matrix);
/* Also one into which this rank has inserted entries since the last assembly. */
spargo_status matrix_check_values(const spargo_matrix *matrix);
/* Also one that cannot multiply. */
spargo_status matrix_check_assembled(const spargo_matrix *matrix);

#define EVERY_ENTRY ((struct selection){.parts = WHOLE_MATRIX, .scale = 1})

/* Local. */
spargo_status matrix_insert_list(spargo_matrix *matrix, int64_t count,
                                 const struct triplet *triplets, spargo_space space);
spargo_status matrix_insert_matrix(spargo_matrix *matrix, const spargo_matrix *source,
                                   struct selection selection);
/* Leaves out the rows and columns whose global index is negative. */
spargo_status matrix_insert_csr(spargo_matrix *matrix, struct placed_csr source,
                                struct selection selection);
spargo_status matrix_flush(spargo_matrix *matrix);
void pending_clear(struct pending *pending);

/* Local. Turns the caller's indices over this layout into global ones from 0, in backend memory. */
spargo_status matrix_translate(struct arena *arena, const spargo_matrix *matrix,
                               const spargo_layout *layout, int64_t count, spargo_array given,
                               int64_t stride, const int64_t **globals);
/* Refuses a translated index that is past the layout's end. `name` is "row" or the like. */
spargo_status matrix_check_index(const spargo_matrix *matrix, const spargo_layout *layout,
                                 int64_t index, const char *name);

/* A remote block needs a matrix that has a halo. */
struct placed_csr matrix_place_block(const spargo_matrix *matrix, const struct block *block);
/* Local. Entries from `first`, at global indices, in backend memory of the arena. */
spargo_status csr_export(struct arena *arena, const struct placed_csr *source, int64_t first,
                         int64_t count, struct selection selection, struct batch *batch);

/* Local. Lists on the host the positions whose rows are other ranks'. Each one's value is `first`
 * plus its place in `given`. */
spargo_status positions_list_foreign(struct arena *arena, const spargo_layout *rows,
                                     const struct positions *given, int64_t first,
                                     struct triplet_list *foreign);

/* Collective. Sends each triplet to the owner of its row. `received` lies in the arena. */
spargo_status triplets_deliver(struct arena *arena, const spargo_layout *rows,
                               const struct triplet_list *list, struct triplet_list *received);

/* Collective. */
spargo_status matrix_assemble(spargo_matrix *matrix);

/* To change values in place: open them (local), which takes the constraints off; write the blocks'
 * values; and say so (collective). Nothing that may fail belongs in between. If the format cannot
 * be rebuilt, the matrix keeps the new values and is stale. */
void matrix_open_values(spargo_matrix *matrix);
spargo_status matrix_values_changed(spargo_matrix *matrix);

/* Collective. Plans spargo_matrix_set_values for these entries, which that storage holds. The
 * caller releases `*plan`, even on a failure. */
spargo_status update_plan_create(const spargo_matrix *matrix, const struct storage *storage,
                                 const struct positions *given, struct update_plan **plan);

/* Local. Impose the constraints, if there are any, on values that are free of them, or undo that.
 */
void constraints_impose(const spargo_matrix *matrix);
void constraints_lift(const spargo_matrix *matrix);
/* Whether constraints shaped the values: the matrix's own, or those of an operand. */
static inline bool constraints_shaped(const spargo_matrix *matrix) {
  return matrix->constraints || matrix->lost_constraints;
}
/* Whether there are constraints, and they hold for the transpose too. */
bool constraints_cover_columns(const spargo_matrix *matrix);
/* Collective. Gives a constrained source's constraints to a copy of its unconstrained values, whose
 * rows and columns share a layout. */
spargo_status constraints_copy(const spargo_matrix *source, spargo_matrix *copy);

/* Collective. Gives the blocks of `storage` their formats. On success that storage, whose new
 * arrays are in the arena, becomes the matrix's; on a failure the matrix is as it was. A new
 * pattern ends the update plan and the constraints. */
spargo_status matrix_adopt(spargo_matrix *matrix, struct arena *arena, struct storage storage,
                           enum format_name format);

/* The caller releases `*neighbour`, even on a failure. */
spargo_status own_neighbour_create(const spargo_matrix *matrix, const struct csr *local,
                                   struct own_neighbour **neighbour);

/* Collective. Builds that format again, or the one that auto takes if it no longer suits. */
spargo_status matrix_rebuild_format(spargo_matrix *matrix, enum format_name name);

/* Collective. Fills in `properties`. */
spargo_status matrix_inspect(spargo_matrix *matrix);

/* Collective. The stored transpose, which stays the matrix's. */
spargo_status matrix_transposed(spargo_matrix *matrix, bool conjugated, spargo_matrix **result);
/* Local. Returns whether there were any. */
bool matrix_drop_transposes(spargo_matrix *matrix);

/* Collective. The matrix itself, or its stored conjugate transpose. */
spargo_status matrix_or_adjoint(spargo_matrix *matrix, bool adjoint, spargo_matrix **result);
/* Collective, but it communicates only where something is missing. Afterwards products with an
 * assembled matrix, and if asked with its adjoint, allocate nothing. */
spargo_status matrix_prepare(spargo_matrix *matrix, bool adjoint);

/* Collective. As an operator's `widen`. Accepts null. */
spargo_status matrix_widen(spargo_matrix *matrix, int columns);

/* Fills in the product's workspace. */
spargo_status matrix_product(spargo_matrix *matrix, struct product product);

extern const struct operator_calls matrix_operator_calls;

#endif
