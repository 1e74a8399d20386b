/* The built-in preconditioners. Each is an operator that only queues work, but for the messages of
 * chebyshev, schwarz and amg. */
#ifndef SPARGO_BASE_PRECONDITIONER_H
#define SPARGO_BASE_PRECONDITIONER_H

#include "base/precond/chebyshev.h"
#include "base/precond/triangle.h"

struct modes;

/* A product if it has a format, and else a triangular solve. */
struct stage {
  struct format *format;
  struct triangle triangle;
};

struct preconditioner {
  struct object object;
  spargo_operator op;
  int kind;     /* of what it applies to the rank's block, or to its subdomain */
  int64_t rows; /* of that block */
  bool on_host; /* some of its set-up ran there */

  /* It is one of these four. */
  struct multigrid *multigrid;
  void *diagonal, *converted_diagonal;
  struct chebyshev chebyshev;
  struct stage stages[2];
  int stage_count;
  void *between; /* the stages */

  struct subdomain *subdomain;
  bool reads_overlap, adds_overlap;
  struct analysis *analysis; /* what new values leave as it is */
  struct preconditioner *adjoint;
};

/* Collective. For any `precond` but auto and none. `earlier`, which may be null, was made with the
 * same matrix and settings, and lends its orderings and patterns; it is of no use afterwards.
 * `modes` may be null too. The caller releases `*created`, even on a failure. */
spargo_status preconditioner_create(spargo_matrix *matrix, const struct settings *settings,
                                    const struct modes *modes, const struct preconditioner *earlier,
                                    struct preconditioner **created);

/* Local. Gives its diagonal in this type, or null if it is not one. */
spargo_status preconditioner_as_diagonal(struct preconditioner *preconditioner, spargo_type type,
                                         void **diagonal);

/* The rest is for the files of this folder, and for multigrid. */

/* What a preconditioner approximates the inverse of. */
struct problem {
  const struct settings *settings;
  int kind;
  spargo_type type;
  struct csr local, remote;
  const spargo_layout *layout; /* which names the rows */
  spargo_matrix *matrix;       /* null for a subdomain */
};

/* With no stages yet, for the inverse of `op`. */
spargo_status preconditioner_create_empty(const spargo_operator *op,
                                          struct preconditioner **created);

/* Fails, naming the row. `flaw` completes "... in row i". */
spargo_status problem_refuse(const struct problem *problem, const char *flaw, int64_t row);

/* Local. Refuses a zero. Row i of the matrix is row order[i] of the problem. */
spargo_status invert_diagonal(struct arena *arena, const struct problem *problem,
                              const struct csr *matrix, const int32_t *order, void **inverse);

/* Local, but for chebyshev on a whole matrix. */
spargo_status build_diagonal(struct preconditioner *built, const struct problem *problem);
spargo_status build_chebyshev(struct preconditioner *built, const struct problem *problem);
spargo_status build_factors(struct preconditioner *built, const struct problem *problem);
spargo_status build_threshold_factors(struct preconditioner *built, const struct problem *problem);
spargo_status build_explicit_inverse(struct preconditioner *built, const struct problem *problem);

/* Local. Adds a product, with a matrix that lies in the preconditioner's arena. */
spargo_status add_product(struct preconditioner *built, const struct csr *matrix);

spargo_status apply_locally(struct preconditioner *preconditioner, const void *x, void *y);

/* Collective. Turns the problem into that of the subdomain, whose matrix is in the arena. */
spargo_status subdomain_set_up(struct preconditioner *built, const struct preconditioner *earlier,
                               struct arena *arena, struct problem *problem);
spargo_status subdomain_prepare(struct subdomain *subdomain);
spargo_status subdomain_apply(struct preconditioner *preconditioner, const void *x, void *y);

#endif
