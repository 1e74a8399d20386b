/* The constants come from the benchmarks of docs/performance.md. They need only be right to a
 * factor of about 2, since a try that proves dearer yields to the next. */
#include "base/solver/costs.h"

#include "base/direct/direct.h"

#include <math.h>

/* The iterations for eight digits that a try is expected to take: where no mesh has to be crossed;
 * and where nothing says that it will converge at all. */
static const double FEW_ITERATIONS = 60, DOUBTFUL_ITERATIONS = 2000;
static const double LAUNCHES_PER_MESSAGE = 20;
/* On the host, whatever the size: of an iteration, and of setting multigrid up. */
static const double STEP_SECONDS = 4e-6, HIERARCHY_SECONDS = 1.5e-3;
static const double ILUT_SECONDS_PER_ENTRY = 3e-7; /* of its factors, on the host */

struct work {
  double products, vectors;  /* passes over the system, and over one vector */
  double per_row, per_entry; /* entries that are reached through their indices */
  double launches, messages;
};

/* A format that needs no index for each entry is the faster. In a small world x misses
 * the cache. */
static double seconds_of(const struct situation *s, struct work work) {
  double rows = (double)s->rows, entries = (double)s->entries;
  double bytes = (work.vectors + 2 * work.products) * rows * (double)s->value_bytes;
  bool streams = !s->is_complex && s->product_bytes < s->entries * (s->value_bytes + 2);
  work.per_entry += work.products * (streams ? 0.4 : 1);
  double indexed = (work.per_row * rows + work.per_entry * entries) * (s->is_complex ? 2 : 1) *
                   (s->shape.is_small_world ? 2 : 1);
  double launches = work.launches + (s->ranks > 1 ? LAUNCHES_PER_MESSAGE * work.messages : 0);
  return indexed * s->backend.entry_seconds +
         (bytes + launches * (double)s->backend.launch_bytes) / s->backend.bytes_per_second;
}

static double applications_of(const struct part_kind *method) {
  return method == &bicgstab_kind || method == &cgs_kind || method == &bicgstabl_kind ||
                 method == &bicg_kind
             ? 2
             : 1;
}

double cost_of_method(const struct situation *s, const struct part_kind *method) {
  if (method == &gmres_kind || method == &fgmres_kind || method == &gcr_kind)
    return seconds_of(s,
                      (struct work){.products = 1, .vectors = 36, .launches = 12, .messages = 4});
  return applications_of(method) *
         seconds_of(s, (struct work){.products = 1, .vectors = 10, .launches = 4, .messages = 3});
}

/* An elliptic problem takes a few crossings of its mesh, and more with jumps or couplings of both
 * signs. */
static double jacobi_iterations(const struct situation *s) {
  if (s->has_gradient || (!looks_definite(s) && (!s->dominant || s->indefinite)))
    return fmax(DOUBTFUL_ITERATIONS, 20 * s->shape.diameter);
  if (!s->elliptic) return FEW_ITERATIONS * (s->dominant ? 1 : 4);
  double crossings =
      4.3 * (1 + log10(s->contrast) / 6) * (s->dominant ? 1 : 2.6) * (s->hermitian ? 1 : 1.7);
  /* Nor can a residual be trusted to show what a high contrast hides. */
  return fmax(crossings * s->shape.diameter, FEW_ITERATIONS) * (s->high_contrast ? 100 : 1);
}

/* An entry that joins two ranks has its row fetched in a set-up, and its value in each cycle. */
static double cut_factor(const struct situation *s) { return 1 + 4 * s->cut; }

/* Where all rows are near one another, the coarse levels fill in. */
static double size_of_levels(const struct situation *s) {
  return (s->shape.is_small_world ? 4 : 1) * cut_factor(s);
}

static struct work multigrid_setup(const struct situation *s) {
  /* Products in dense blocks serve up to six near-null vectors. */
  int count = s->near_null_count;
  double blocks = count <= 1 ? 1 : count <= 6 ? 1.4 : count * count / 12.0;
  double size = size_of_levels(s) * (s->hermitian ? 1 : 1.3);
  return (struct work){
      .per_row = 550 * size, .per_entry = 85 * blocks * size, .launches = 2000, .messages = 600};
}

static struct cost cost_of_multigrid(const struct situation *s) {
  int count = s->near_null_count;
  double size = size_of_levels(s);
  bool is_sure = s->elliptic && (looks_definite(s) || s->dominant);
  bool is_likely = (looks_definite(s) || s->dominant || (s->elliptic && !s->hermitian)) &&
                   !s->has_gradient && !s->has_cells;
  double iterations = !s->hermitian ? 22 : s->dominant || count ? 13 : s->block_size > 1 ? 40 : 25;
  /* Coarse levels cannot carry waves, so their iterations grow with the distance. */
  if (s->is_complex && !s->hermitian && !s->elliptic)
    iterations = fmax(iterations, 2 * s->shape.diameter);
  struct work cycle = {
      .per_row = 22 * size, .per_entry = 2.2 * size, .launches = 60, .messages = 20};
  return (struct cost){.setup = HIERARCHY_SECONDS + seconds_of(s, multigrid_setup(s)),
                       .iteration = seconds_of(s, cycle),
                       .iterations = s->indefinite || !is_likely ? DOUBTFUL_ITERATIONS
                                     : is_sure                   ? iterations
                                                                 : 2 * iterations};
}

bool is_cheap_to_gather(const struct situation *s) {
  const double seconds_per_entry = 2.5e-8, unnoticed = 2e-3;
  double seconds = seconds_per_entry * (double)s->whole_entries;
  struct work setup = multigrid_setup(s);
  setup.launches = setup.messages = 0;
  return s->whole_rows < INT32_MAX && seconds <= fmax(unnoticed, seconds_of(s, setup) / 4);
}

/* Each is a few cycles on blocks of the system, and products to form and to reach those. */
static struct cost cost_of_coupled(const struct situation *s, const struct part_kind *precond) {
  struct cost cost = cost_of_multigrid(s);
  cost.setup *= precond == &split_kind ? 1.3 : 2;
  cost.iteration *= precond == &split_kind ? 1.3 : 1.7;
  if (precond == &schur_kind)
    cost.iterations = s->hermitian ? 45 : 90;
  else if (precond == &split_kind)
    cost.iterations = fmin(2 * cost.iterations, 200);
  else
    cost.iterations = precond == &cpr_kind ? 20 : 50;
  return cost;
}

/* The rows whose removal would cut the graph in two. */
static double separator_of(const struct situation *s) {
  return (double)s->whole_rows / s->shape.diameter;
}

/* Of one triangle. */
static double complete_factor_entries(const struct situation *s) {
  return 16 * pow(separator_of(s), 2) + 3 * (double)s->whole_entries;
}

/* Nested dissection is dominated by the dense factors of its first separators. A small world may
 * fill in wholly, or hardly at all as circuits do, and only the analysis can tell. */
static struct cost cost_of_direct(const struct situation *s) {
  double rows = (double)s->whole_rows, entries = (double)s->whole_entries;
  double triangles = s->hermitian && !s->is_complex ? 1 : 2;
  double analysis = direct_analysis_seconds(rows, entries);
  double stored = triangles * complete_factor_entries(s);
  double flops = triangles * (s->is_complex ? 4 : 1) *
                 (24 * pow(separator_of(s), 3) + 20 * entries * entries / fmax(rows, 1));
  double factoring = direct_factor_seconds(rows, stored, flops);
  if (s->shape.is_small_world && factoring > 5 * analysis) {
    stored *= 5 * analysis / factoring;
    factoring = 5 * analysis;
  }
  return (struct cost){.setup = analysis + factoring,
                       .iteration = 2 * direct_apply_seconds(rows, stored),
                       .iterations = 1};
}

/* A triangular solve waits for each of its levels in turn, for a fraction of a launch. */
static double cost_of_triangles(const struct situation *s, double fill) {
  return seconds_of(
      s,
      (struct work){.per_row = 2, .per_entry = fill, .launches = 2 + 2 * fill * s->shape.diameter});
}

static struct cost cost_of_precond(const struct situation *s, const struct part_kind *precond,
                                   double fill) {
  if (precond == &amg_kind) return cost_of_multigrid(s);
  if (has_levels(precond)) return cost_of_coupled(s, precond);
  if (precond == &direct_kind) return cost_of_direct(s);
  fill = fmin(fill, 10 + 2 * complete_factor_entries(s) / fmax((double)s->whole_entries, 1));
  if (precond == &ilut_kind)
    return (struct cost){.setup =
                             ILUT_SECONDS_PER_ENTRY * fill * (double)s->entries * cut_factor(s),
                         .iteration = cost_of_triangles(s, fmin(fill, 20) / 2),
                         .iterations = fmax(100, s->shape.diameter)};
  double iterations = jacobi_iterations(s);
  if (precond == &jacobi_kind) return (struct cost){.iterations = iterations};
  if (precond == &none_kind)
    return (struct cost){.iterations = fmax(2 * iterations, DOUBTFUL_ITERATIONS)};
  double row_length = (double)s->entries / fmax((double)s->rows, 1);
  double gain = s->shape.is_small_world && s->hermitian ? 1
                : s->hermitian && s->block_size == 1    ? 3
                                                        : 5;
  /* On a solid or a plate, ic may have to start again with one shift after another. */
  double attempts = precond == &ic_kind && s->elliptic && !s->dominant ? 3 : 1;
  return (struct cost){.setup = attempts * (12 + row_length / 2) * cost_of_triangles(s, 1),
                       .iteration = cost_of_triangles(s, 1),
                       .iterations = iterations / gain};
}

struct cost cost_of(const struct situation *s, const struct part_kind *method,
                    const struct part_kind *precond, double fill) {
  struct cost cost = cost_of_precond(s, precond, fill);
  cost.iteration =
      STEP_SECONDS + applications_of(method) * cost.iteration + cost_of_method(s, method);
  cost.iterations = fmax(cost.iterations * s->digits / 8 / applications_of(method), 1);
  return cost;
}
