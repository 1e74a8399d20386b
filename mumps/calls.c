/* The direct solver's calls, over MUMPS. It is linked once with the sequential build of MUMPS, and
 * once with the MPI build. Controls and results have the numbers of the users' guide. */
#include "base/direct/calls.h"

#include <dmumps_c.h>
#include <math.h>
#include <stddef.h>
#include <zmumps_c.h>

_Static_assert(sizeof(MUMPS_INT) == sizeof(int32_t), "MUMPS must have 32-bit indices");
_Static_assert(sizeof(DMUMPS_STRUC_C) == sizeof(ZMUMPS_STRUC_C) &&
                   offsetof(DMUMPS_STRUC_C, infog) == offsetof(ZMUMPS_STRUC_C, infog),
               "the real and complex structures must differ only in what their pointers point at");

struct factorisation {
  union {
    DMUMPS_STRUC_C mumps;
    ZMUMPS_STRUC_C complex_mumps;
  };
  bool is_complex, is_started, is_factored;
};

#define ICNTL(number) self->mumps.icntl[(number)-1]
#define CNTL(number) self->mumps.cntl[(number)-1]
#define KEEP(number) self->mumps.keep[(number)-1]
#define INFO(number) self->mumps.info[(number)-1]
#define INFOG(number) self->mumps.infog[(number)-1]
#define RINFOG(number) self->mumps.rinfog[(number)-1]

enum job { JOB_END = -2, JOB_START = -1, JOB_ANALYSE = 1, JOB_FACTOR, JOB_SOLVE };
enum control {
  ERROR_STREAM = 1,
  WARNING_STREAM = 2,
  STATISTICS_STREAM = 3,
  PRINT_LEVEL = 4,
  MATCHING = 6,
  ORDERING = 7,
  SCALING = 8,
  SOLVES_UNTRANSPOSED = 9,
  SYMMETRIC_STRATEGY = 12,
  ROOT_IS_SEQUENTIAL = 13,
  MARGIN_PERCENT = 14,
  DETECTS_NULL_PIVOTS = 24,
  ANALYSIS_MODE = 28,
  SYMBOLIC_METHOD = 58,
};
enum { NULL_PIVOT_THRESHOLD = 3 };                                    /* of CNTL */
enum { MERGING = 1 };                                                 /* of KEEP */
enum { FACTOR_MEGABYTES = 15 };                                       /* of INFO */
enum { CODE = 1, DETAIL = 2, FACTOR_ENTRIES = 20, NULL_PIVOTS = 28 }; /* of INFOG */
enum { FLOPS = 1 };                                                   /* of RINFOG */

/* MUMPS's own choice may be PORD, which can call exit, or Scotch, which is not repeatable. */
enum { ORDERING_GIVEN = 1, ORDERING_AMF = 2, ORDERING_QAMD = 6 };
enum { GENERAL_SYMMETRIC = 2, UNCOMPRESSED = 1, SEQUENTIAL_ANALYSIS = 1, ITERATIVE_SCALING = 7 };
enum { COLUMN_COUNTS = 2 }; /* whose time, unlike the other method's, does not grow with the fill */
enum { PREDICTED_MARGIN = 20, FIRST_MARGIN = 200, MOST_MARGIN = 1 << 24 };

static bool is_short_of_workspace(int code) {
  return code == -8 || code == -9 || code == -11 || code == -14 || code == -17 || code == -20;
}

static struct direct_outcome run(struct factorisation *self, enum job job) {
  self->mumps.job = job;
  if (self->is_complex)
    zmumps_c(&self->complex_mumps);
  else
    dmumps_c(&self->mumps);
  int code = INFOG(CODE);
  struct direct_outcome outcome = {code < 0 ? DIRECT_FAILED : DIRECT_DONE, code, INFOG(DETAIL)};
  if (code == -6 || code == -10) outcome.kind = DIRECT_SINGULAR;
  if (code == -5 || code == -7 || code == -13 || code == -19 || is_short_of_workspace(code))
    outcome.kind = DIRECT_NO_MEMORY;
  return outcome;
}

/* MUMPS writes a large count as minus its millions. */
static double count_from(MUMPS_INT number) { return number < 0 ? -1e6 * number : number; }

static bool has_dense_line(const struct direct_problem *problem) {
  return problem->longest_line > 200;
}

/* Minimum fill gives smaller factors than QAMD, but is slow on a dense line, and on a large graph
 * with no small separators. */
static int ordering_for(const struct direct_problem *problem) {
  if (problem->order) return ORDERING_GIVEN;
  return has_dense_line(problem) || problem->size > 100000 ? ORDERING_QAMD : ORDERING_AMF;
}

static void describe(struct factorisation *self, const struct direct_problem *problem) {
  self->mumps.n = problem->size;
  self->mumps.nnz = problem->entries.count;
  self->mumps.irn = problem->entries.rows;
  self->mumps.jcn = problem->entries.columns;
  self->mumps.a = problem->entries.values;
  self->mumps.perm_in = problem->order;
  ICNTL(ERROR_STREAM) = ICNTL(WARNING_STREAM) = ICNTL(STATISTICS_STREAM) = -1;
  ICNTL(PRINT_LEVEL) = 0;
  ICNTL(ANALYSIS_MODE) = SEQUENTIAL_ANALYSIS;
  ICNTL(ORDERING) = ordering_for(problem);
  ICNTL(SYMBOLIC_METHOD) = COLUMN_COUNTS;
  ICNTL(MARGIN_PERCENT) = PREDICTED_MARGIN;
  ICNTL(DETECTS_NULL_PIVOTS) = 1;
  CNTL(NULL_PIVOT_THRESHOLD) = problem->null_pivot;
  /* ScaLAPACK, which would take the last front, detects no null pivot. */
  ICNTL(ROOT_IS_SEQUENTIAL) = problem->may_be_singular;
  if (problem->order || (problem->is_symmetric && problem->has_positive_diagonal)) {
    ICNTL(MATCHING) = 0;
    ICNTL(SYMMETRIC_STRATEGY) = UNCOMPRESSED;
  }
}

/* A very sparse matrix has many tiny fronts, whose overhead outweighs the zeros that merging them
 * adds. But a large front may swallow all its children, so merging is undone where the arithmetic
 * outweighs the overhead. The users' guide leaves this control out; the sources call it NEMIN. */
static struct direct_outcome analyse_with_merging(struct factorisation *self,
                                                  const struct direct_problem *problem) {
  const double overhead_flops = 4e4; /* of a row */
  int64_t size = problem->size, entries = problem->entries.count;
  if (problem->is_symmetric) entries = 2 * entries - size;
  if (problem->is_alone && entries < 6 * size && size < 300000 && !has_dense_line(problem)) {
    MUMPS_INT usual = KEEP(MERGING);
    KEEP(MERGING) = size < 20000 ? 32 : 16;
    struct direct_outcome outcome = run(self, JOB_ANALYSE);
    KEEP(MERGING) = usual;
    if (outcome.kind || RINFOG(FLOPS) <= overhead_flops * (double)size) return outcome;
  }
  return run(self, JOB_ANALYSE);
}

static struct direct_outcome analyse(struct factorisation *self,
                                     const struct direct_problem *problem,
                                     struct direct_prediction *prediction) {
  self->is_complex = problem->is_complex;
  self->mumps.sym = problem->is_symmetric ? GENERAL_SYMMETRIC : 0;
  self->mumps.par = 1; /* the first rank works too */
  self->mumps.comm_fortran = problem->communicator;
  struct direct_outcome outcome = run(self, JOB_START);
  if (outcome.kind) return outcome;
  self->is_started = true;
  describe(self, problem);
  outcome = analyse_with_merging(self, problem);
  if (outcome.kind == DIRECT_SINGULAR && problem->may_be_singular) {
    ICNTL(MATCHING) = 0;
    ICNTL(SYMMETRIC_STRATEGY) = UNCOMPRESSED;
    outcome = analyse_with_merging(self, problem);
  }
  *prediction = (struct direct_prediction){.factor_entries = count_from(INFOG(FACTOR_ENTRIES)),
                                           .flops = RINFOG(FLOPS),
                                           .bytes = 1e6 * INFO(FACTOR_MEGABYTES),
                                           .matched_columns =
                                               problem->is_symmetric ? NULL : self->mumps.uns_perm};
  return outcome;
}

/* Delayed pivots outgrow the predicted workspace. What is not used of a wide margin is never
 * touched, so it costs less than a second try. */
static struct direct_outcome factor(struct factorisation *self, double most_growth,
                                    int64_t *null_pivots) {
  int most = (int)fmin(most_growth * (100 + PREDICTED_MARGIN) - 100, MOST_MARGIN);
  /* The scaling of the analysis suits only the values that it saw. */
  if (self->is_factored) ICNTL(SCALING) = ITERATIVE_SCALING;
  self->is_factored = true;
  ICNTL(MARGIN_PERCENT) = MINIMUM(MAXIMUM(ICNTL(MARGIN_PERCENT), FIRST_MARGIN), most);
  struct direct_outcome outcome = run(self, JOB_FACTOR);
  if (outcome.code == -13 && ICNTL(MARGIN_PERCENT) > PREDICTED_MARGIN) {
    ICNTL(MARGIN_PERCENT) = PREDICTED_MARGIN;
    outcome = run(self, JOB_FACTOR);
  }
  while (is_short_of_workspace(outcome.code) && ICNTL(MARGIN_PERCENT) < most) {
    ICNTL(MARGIN_PERCENT) = MINIMUM(3 * ICNTL(MARGIN_PERCENT) + 20, most);
    outcome = run(self, JOB_FACTOR);
  }
  *null_pivots = INFOG(NULL_PIVOTS);
  return outcome;
}

static struct direct_outcome solve(struct factorisation *self, bool transposed, int columns,
                                   double *x) {
  ICNTL(SOLVES_UNTRANSPOSED) = !transposed;
  self->mumps.rhs = x;
  self->mumps.nrhs = columns;
  self->mumps.lrhs = self->mumps.n;
  return run(self, JOB_SOLVE);
}

/* Ranks release their objects at different times. The last job communicates only to share errors,
 * so each rank runs it alone. */
static void destroy(struct factorisation *self, int alone) {
  self->mumps.comm_fortran = alone;
  if (self->is_started) run(self, JOB_END);
}

static const char *const own_symbols[] = {"dmumps_c", "zmumps_c", "dmumps_", "zmumps_", NULL};

__attribute__((visibility("default")))
const struct direct_calls spargo_direct_calls = {.interface = DIRECT_INTERFACE,
                                                 .package = "MUMPS " MUMPS_VERSION,
                                                 .own_symbols = own_symbols,
                                                 .state_size = sizeof(struct factorisation),
                                                 .analyse = analyse,
                                                 .factor = factor,
                                                 .solve = solve,
                                                 .destroy = destroy};
