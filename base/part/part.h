/* A part approximates the inverse of a system: as a preconditioner, a smoother, a coarse solver or
 * a subdomain's solver. Its kind is the algorithm, and any kind fits any slot. Parts form a tree,
 * which follows the keys of the solver's settings. */
#ifndef SPARGO_BASE_PART_H
#define SPARGO_BASE_PART_H

#include "base/matrix/matrix.h"

/* What the application knows of its system, beyond the matrix. */
struct hints {
  struct object object;
  /* In backend memory and double precision: `near_null_count` adjacent values for each row. */
  void *near_null_space;
  int near_null_count; /* may be 0 */
  int block_size;      /* 0 if the vectors do not imply one */
  /* In backend memory: each row's label, from 0 to below `field_count`. Null and 0 if not given. */
  const int32_t *fields;
  int field_count;
  bool fields_alternate; /* each rank's labels run 0, 1, ..., 0, 1, ... */
  /* Of edge elements: the discrete gradient G, and G x / 2 for each axis of the coordinates x. */
  spargo_matrix *gradient;
  int axes;
  void *half_edges[MOST_AXES];
  spargo_matrix *schur_complement; /* may be null, as the gradient may */
};

enum { MOST_FIELDS = 32 };

static inline bool has_near_null_space(const struct hints *hints) {
  return hints && hints->near_null_count;
}

enum { MOST_DENSE_ROWS = 2000 }; /* of a matrix that `dense` inverts */

/* What a part approximates the inverse of. */
struct system {
  spargo_operator *op;            /* a matrix's, unless the kind takes any operator */
  struct hints *hints;            /* may be null */
  const spargo_layout *row_names; /* for messages; null for the operator's own rows */
  bool may_be_singular;  /* as a block of a regular system may; it holds for all parts below */
  bool is_symmetric;     /* with no conjugate, though rounding may hide that */
  bool magnifies_errors; /* in a later stage, so that a little more work on it pays */
  /* For a level of multigrid: */
  int level;
  bool unit_diagonal; /* and a format whose products take a gamma */
  const double *skew; /* how far it is from Hermitian, from 0 to 1; null stands for 0 */
};

/* A part has each trait that any of its children has. */
enum part_trait {
  PART_NOT_HERMITIAN = 1,    /* even if its system is */
  PART_VARIES = 2,           /* it is not linear, so it needs a flexible method */
  PART_WAITS = 4,            /* for the backend when applied, so no graph can hold it */
  PART_NO_ADJOINT = 8,       /* follows from the kind's `has_adjoint` */
  PART_ON_HOST = 16,         /* some of its set-up runs there */
  PART_AGES = 32,            /* `analyse` looks at values, so a refresh is no rebuild */
  PART_LOWER_PRECISION = 64, /* than its system's */
  PART_CUT_SHORT = 128,      /* a limit on its entries or its memory has weakened it */
};

/* An iterate that moves between two vectors, so that a step need not copy it. */
struct double_buffer {
  void *x, *spare;
};

/* Steps that improve x in A x = b, or in the same with A's conjugate transpose. */
struct relaxation {
  const void *b;
  struct double_buffer *iterate;
  int columns;    /* a column_stride apart; 0 stands for 1 */
  bool from_zero; /* x is not read */
  bool adjoint;
  const int *skip;
};

struct part;

/* The calls of set-up are collective. All calls but `apply` may be null. */
struct part_kind {
  const char *name;
  const struct field *settings; /* which are read into the state before `analyse` */
  size_t state_size;
  int traits;
  bool takes_any_operator; /* and not only a matrix */
  bool multiplies;         /* by its system, in `apply` */
  bool takes_columns;      /* or else `apply` gets one at a time; with `widen`, the part's */
  bool has_adjoint;        /* `apply` heeds the request's `adjoint` */
  bool smooths_undamped;   /* x += M (b - A x) converges as it stands */
  bool sweeps_once;        /* as a smoother, where the usual is twice */

  /* Makes what new values leave as it is, in the `kept` arena, and the children. */
  spargo_status (*analyse)(struct part *part);
  /* Makes what the values decide, in the `filled` arena, which is emptied before each call. */
  spargo_status (*fill)(struct part *part);
  /* Makes what depends on the children. It follows `fill`, and any change in a child. */
  spargo_status (*finish)(struct part *part);
  /* As an operator's, before each solve. The children are prepared already. */
  spargo_status (*prepare)(struct part *part, bool adjoint);
  /* Allocates its work vectors again, for the part's `columns`. The children are widened already.
   */
  spargo_status (*widen)(struct part *part);
  spargo_status (*apply)(struct part *part, const struct request *request);
  /* y = alpha M x, plus y if it `adds`, in no more passes than `apply` takes. */
  void (*apply_scaled)(struct part *part, const struct request *request, double alpha, bool adds);
  /* Takes the place of the slot's sweeps of x += M (b - A x). */
  spargo_status (*smooth)(struct part *part, const struct relaxation *relaxation);
  /* Releases the objects that the state holds. The state may be only partly made. */
  void (*release)(struct part *part);
  const void *variant; /* for the kind's own use, or its parent's */
};

/* While `auto` has other candidates, a part may decline a set-up that would cost more than they do.
 * Times are modelled from counts, never measured, and are the same on every rank. */
struct allowance {
  double seconds;
  /* For the part to fill in once it knows them, whether it declines or not. */
  double setup_seconds, apply_seconds;
  bool is_exceeded; /* it has declined, by failing with SPARGO_BAD_INPUT */
};

/* What all parts of one solver share. */
struct scope {
  const struct settings_tree *settings;
  const struct part_kind *(*find_kind)(enum slot_role role, const char *name);
  bool wants_hermitian; /* the method needs a Hermitian preconditioner */
  bool keeps_values;    /* new values of the system are to leave the parts as they are */
  bool may_be_singular; /* so factors are to replace a pivot that vanishes, and not refuse it */
  struct allowance *allowance; /* for the root alone; may be null */
  /* Collective over the solver's ranks, and may be null. See part_poll. */
  spargo_status (*poll)(void *solver);
  void *solver;
};

/* The place of a part under its parent. */
struct slot {
  const struct field *field; /* whose value names the kind */
  const char *automatic;     /* the kind that `auto` stands for */
  int sweeps;                /* if the part is a smoother; may be AUTOMATIC */
  bool is_undamped;          /* its sweeps are x += M (b - A x), whatever the kind */
  bool shapes_parent;        /* another kind or setting here rebuilds the parent */
  enum { HERMITIAN_AS_PARENT, HERMITIAN_WANTED, HERMITIAN_NOT_WANTED } hermitian;
};

/* A row of a kind's settings that names the kind of a child. */
#define SLOT(name, role, default_text, help_text)                                                  \
  {                                                                                                \
    .key = (name), .type = FIELD_CHOICE, .slot = (role), .initial = (default_text),                \
    .help = (help_text)                                                                            \
  }

/* The slot of the part that an iteration applies in each step. */
#define INNER_PRECONDITIONER                                                                       \
  SLOT("precond.precond", SLOT_PART, "auto",                                                       \
       "The preconditioner of chebyshev or of an inner method. auto is jacobi, given a matrix.")

/* A budget that both `auto` and the kinds with large factors read. */
#define MEMORY_SETTING(owner, member)                                                              \
  SETTING(owner, member, "precond.memory", REAL, "auto", .choices = "auto", .most = 1e18,          \
          .help = "Bytes a rank for direct, ilut and all that auto tries. auto: what is free for " \
                  "direct, and else 256 MiB or 8 matrices.")

/* An answer that a part was built on. */
struct assumption {
  bool is_made, holds;
};

/* What a report shows of a part, or of the solver's method. */
struct part_summary {
  char path[KEY_SIZE], kind[WORD_SIZE], settings[SPARGO_TEXT_SIZE];
  int64_t level, rows, entries, bytes;
  double setup_seconds, apply_seconds;
  spargo_report report;
};

/* Points the report at the summary, as a copy needs. */
void part_summary_bind(struct part_summary *summary);
/* Fills in all but the bytes and the times. */
void part_summarize(const char *path, const struct part_kind *kind, const struct readings *readings,
                    const struct system *system, struct part_summary *summary);

struct part {
  struct object object;
  spargo_operator op; /* a kind may set its `diagonal` and `is_identity` */
  struct system system;
  struct slot slot;
  const struct part_kind *kind;
  void *state; /* the kind's, which starts at zero */
  struct arena kept, filled;
  int columns;   /* for which its work vectors have room */
  bool is_new;   /* the first `fill` after `analyse` is still to end */
  bool is_named; /* by a setting, and not by `auto` */

  /* For the kind to set. */
  int own_traits;
  bool smooths_undamped;
  bool is_empty;      /* it is `none`, or is not named and has found that it cannot serve */
  bool is_outgrown;   /* `fill` has found, on all ranks, that what was kept no longer serves */
  bool sees_contrast; /* it shows the errors that weak couplings hide from the residual */
  /* Within the fields of a coupled system, or else 0. Between them it is a matter of units. */
  double contrast;

  char path[KEY_SIZE];
  int traits;         /* with the children's */
  int64_t assemblies; /* of the matrix, when it was last filled */
  int64_t analyses;   /* how often it has been built */
  struct part_summary summary;

  /* The rest is private to base/part/. */
  const struct scope *scope;
  struct part *parent, *first_child, *next_sibling;
  char chosen_by[KEY_SIZE];
  struct readings readings;
  struct assumption hermitian_wanted, hermitian_system, singular;
  int64_t changes;
  bool has_prepared_adjoint;
  double damping;
  void *change; /* a smoother's M r */
};

static inline spargo_matrix *matrix_of(const struct part *part) { return part->system.op->matrix; }
static inline int64_t rows_of(const struct part *part) { return part->op.rows->local_size; }
static inline int sweeps_of(const struct part *part) {
  return part->slot.sweeps != AUTOMATIC ? part->slot.sweeps : part->kind->sweeps_once ? 1 : 2;
}

/* Collective. Builds the part that the settings name for the slot. The scope must outlive it. The
 * caller releases `*root`, even on a failure. */
spargo_status part_create_root(const struct scope *scope, struct slot slot, struct system system,
                               struct part **root);
/* Collective over the system's context. The parent owns the child, until it is rebuilt. */
spargo_status part_create_child(struct part *parent, struct slot slot, struct system system,
                                struct part **child);
/* Accepts the address of a null. */
void part_destroy_child(struct part **child);

/* Collective. The one rule of staleness: a part is rebuilt if a setting that it read has changed,
 * and filled again if its matrix has new values. After a failure the tree can only be released. */
spargo_status part_update(struct part *part, bool *changed);

/* The entries from the start of a block's first column to the end of its last. */
static inline int64_t block_length(int columns, int64_t rows) {
  return (columns - 1) * column_stride(rows) + rows;
}

/* Local. A work vector for each of the part's columns. One that `vector` held stays in its arena,
 * since a graph may hold it. */
spargo_status part_allocate_columns(const struct part *part, struct arena *arena, int64_t rows,
                                    spargo_type type, void **vector);

/* Local. Reads further settings, as if they were in the kind's own table. */
spargo_status part_read(struct part *part, const struct field *fields, void *values);
/* Local. Whether the method above needs this part to be Hermitian. A new answer rebuilds it. */
bool part_must_be_hermitian(struct part *part);
/* Collective. Whether its matrix is Hermitian, or the method takes it to be. A new answer rebuilds
 * it. */
spargo_status part_has_hermitian_system(struct part *part, bool *hermitian);

/* Null unless the part may decline. */
static inline struct allowance *part_allowance(const struct part *part) {
  return part->parent ? NULL : part->scope->allowance;
}
/* Local. Whether the system is known or taken to be singular. A new answer rebuilds the part. */
bool part_may_be_singular(struct part *part);
/* Collective. Between the phases of a set-up that has a modelled `seconds` to go: if that is long,
 * lets the caller's monitor end it, by failing with SPARGO_NOT_CONVERGED. */
spargo_status part_poll(const struct part *part, double seconds);

/* Fails, naming one of the rank's rows. `flaw` completes "... in row i". */
spargo_status part_refuse(const struct part *part, const char *flaw, int64_t row);
#define ZERO_DIAGONAL "a zero or missing diagonal entry"

static inline spargo_status part_apply(struct part *part, struct request request) {
  return operator_apply(&part->op, part->op.type, request);
}

/* Leaves the applications so far, as of a set-up, out of its and its children's summaries. */
void part_forget_times(struct part *part);

/* Depth first, from a part to its children. Null after the last. */
struct part *part_next(const struct part *part);
/* Sets used[i] for each entry i of the settings that any part under `root` has read. */
void part_mark_settings(const struct part *root, bool used[MOST_SETTINGS]);

#endif
