#include "base/solver/ladder.h"

#include "env/plain_locale.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
  LONG_RESTART = 200,
  SADDLE_RESTART = 50,
  SHORT_RESTART = 10,
  FEW_LAYERS = 3,
  ALL_LAYERS = -1
};
enum { LEAST_BUDGET = 256 << 20, BUDGET_IN_MATRICES = 8 };
enum { FACTOR_ROW_BYTES = 100 }; /* for the orders, the offsets and the vectors of two triangles */

/* gmres is the steadier, and is taken until its basis costs so many modelled seconds more than
 * bicgstab would over a whole solve. */
static const double PRICE_OF_STEADINESS = 1e-3;

/* Levels in single precision are not quite linear, which the weights of coupled fields magnify.
 * Hence fgmres there.
 *
 * A method that was named takes the place of each rung's. So does a preconditioner, and the rungs
 * are then taken in this order, but for a few that start on their own. */
static const struct rung {
  const struct part_kind *method, *precond;
  double drop, fill;
  int overlap;
  bool skip_if_definite, long_restart, replaces_pivots, is_unsmoothed;
} rungs[] = {
#define ILUT(drop_tolerance, fill_limit, layers)                                                   \
  {                                                                                                \
    .method = &gmres_kind, .precond = &ilut_kind, .drop = (drop_tolerance), .fill = (fill_limit),  \
    .overlap = (layers), .long_restart = true                                                      \
  }
    {.method = &cg_kind, .precond = &amg_kind},
    {.method = &gmres_kind, .precond = &amg_kind, .skip_if_definite = true},
    {.method = &gmres_kind, .precond = &amg_kind, .skip_if_definite = true, .is_unsmoothed = true},
    {.method = &cg_kind, .precond = &maxwell_kind},
    {.method = &fgmres_kind, .precond = &maxwell_kind, .skip_if_definite = true},
    {.method = &fgmres_kind, .precond = &schur_kind, .long_restart = true},
    {.method = &fgmres_kind, .precond = &cpr_kind, .skip_if_definite = true},
    {.method = &cg_kind, .precond = &split_kind},
    {.method = &fgmres_kind, .precond = &split_kind, .skip_if_definite = true},
    {.method = &cg_kind, .precond = &jacobi_kind},
    {.method = &cg_kind, .precond = &ic_kind},
    {.method = &gmres_kind, .precond = &jacobi_kind, .skip_if_definite = true},
    {.method = &bicgstab_kind, .precond = &ilu_kind, .skip_if_definite = true},
    {.method = &fgmres_kind, .precond = &direct_kind},
    {.method = &fgmres_kind, .precond = &direct_kind, .replaces_pivots = true},
    ILUT(1e-3, 10, 1),
    ILUT(1e-3, 10, ALL_LAYERS),
    ILUT(1e-6, 40, ALL_LAYERS),
    ILUT(1e-14, 1000, ALL_LAYERS),
    {.method = &minres_kind, .precond = &jacobi_kind},
    {.method = &minres_kind, .precond = &none_kind},
    {.method = &gmres_kind, .precond = &none_kind, .long_restart = true},
};

_Static_assert(LENGTH_OF(rungs) == MOST_RUNGS, "each rung needs its experience");

const struct part_kind *ladder_precond(int rung) { return rungs[rung].precond; }

/* Half is for the preconditioner, and half for a long restart. */
static double half_budget(const struct situation *s) {
  double matrix = (double)(s->entries * (s->value_bytes + 4) + s->rows * 8);
  if (s->memory != AUTOMATIC) return s->memory / 2;
  return fmax(LEAST_BUDGET, BUDGET_IN_MATRICES * matrix) / 2;
}

static double factor_bytes(const struct situation *s, int64_t rows, int64_t entries, double fill) {
  return (double)(rows * FACTOR_ROW_BYTES) + fill * (double)(entries * (s->value_bytes + 4));
}

bool ladder_chooses_precond(const struct situation *s) {
  return !s->precond && s->has_source && !s->has_operator;
}

/* The rung's own method, or the one that was named. */
static const struct part_kind *method_on(const struct situation *s, int rung) {
  double usual_iterations = fmin(100, (double)s->whole_rows / 10);
  if (s->method) return s->method;
  double basis = cost_of_method(s, &gmres_kind) - cost_of_method(s, &bicgstab_kind) / 2;
  bool is_large = usual_iterations * basis > PRICE_OF_STEADINESS;
  return rungs[rung].skip_if_definite && is_large ? &bicgstab_kind : rungs[rung].method;
}

/* The nearest method that a preconditioner with these traits allows. */
static const struct part_kind *adapt(const struct part_kind *method, int traits) {
  if (needs_hermitian(method) && traits & PART_NOT_HERMITIAN) method = &gmres_kind;
  if (!(traits & PART_VARIES)) return method;
  return method == &cg_kind ? &fcg_kind : &fgmres_kind;
}

#define APPEND(...) snprintf(text + strlen(text), SPARGO_TEXT_SIZE - strlen(text), __VA_ARGS__)

/* A subdomain may be the whole matrix only where that leaves room for much fill. */
static void append_ilut(const struct situation *s, const struct rung *rung, char *text) {
  PLAIN_LOCALE;
  bool whole_fits = factor_bytes(s, s->whole_rows, s->whole_entries, 10) <= half_budget(s);
  if (s->ranks == 1)
    APPEND(" precond=ilut");
  else if (rung->overlap == ALL_LAYERS && whole_fits)
    APPEND(" precond=schwarz precond.local=ilut precond.overlap=all");
  else
    APPEND(" precond=schwarz precond.local=ilut precond.overlap=%d",
           rung->overlap == ALL_LAYERS ? FEW_LAYERS : rung->overlap);
  APPEND(" precond.drop=%g precond.fill_limit=%g precond.memory=%.0f", rung->drop, rung->fill,
         fmax(half_budget(s) - factor_bytes(s, s->rows, 0, 0), 0));
}

void ladder_settings(const struct situation *s, int rung, int traits, char text[SPARGO_TEXT_SIZE]) {
  const struct part_kind *method = s->method ? s->method : adapt(method_on(s, rung), traits);
  snprintf(text, SPARGO_TEXT_SIZE, "method=%s", method->name);
  double affordable = half_budget(s) / (double)MAXIMUM(s->rows * s->value_bytes, 1);
  int64_t long_restart = (int64_t)fmin(affordable, LONG_RESTART);
  /* fgmres keeps two vectors a step, and only convection takes a saddle point many steps. */
  if (rungs[rung].precond == &schur_kind)
    long_restart = MINIMUM(long_restart / 2, s->hermitian ? SADDLE_RESTART : LONG_RESTART);
  if (!s->method && rungs[rung].long_restart && long_restart > s->restart)
    APPEND(" restart=%" PRId64, long_restart);
  if (s->has_operator) return;
  if (ladder_chooses_precond(s) && rungs[rung].precond == &direct_kind) {
    if (!s->method && s->restart > SHORT_RESTART) APPEND(" restart=%d", SHORT_RESTART);
    if (rungs[rung].replaces_pivots) APPEND(" precond.singular=yes");
  }
  if (ladder_chooses_precond(s) && rungs[rung].is_unsmoothed)
    APPEND(" precond.coarsening=aggregation");
  const struct part_kind *precond = s->precond ? s->precond : rungs[rung].precond;
  if (ladder_chooses_precond(s) && precond == &ilut_kind)
    append_ilut(s, &rungs[rung], text);
  else
    APPEND(" precond=%s", s->precond || s->has_source ? precond->name : "none");
}

static bool has_iterations_that_scale(int rung) {
  return has_levels(rungs[rung].precond) || rungs[rung].precond == &direct_kind;
}

static bool is_exact(int rung) {
  return rungs[rung].precond == &direct_kind && !rungs[rung].replaces_pivots;
}

/* The preconditioner that was named has a rung with a method to suit it. */
static bool is_its_own(const struct situation *s, int rung) {
  return s->precond == rungs[rung].precond && s->precond != &amg_kind &&
         has_iterations_that_scale(rung);
}

static bool has_structure_for(const struct situation *s, const struct part_kind *precond) {
  if (precond == &schur_kind) return s->is_saddle && !needs_hermitian(s->method);
  if (precond == &cpr_kind) return s->has_cells;
  if (precond == &maxwell_kind) return s->has_gradient && s->full_diagonal;
  return s->full_diagonal && (precond == &amg_kind || s->has_fields);
}

static bool precond_suits(const struct situation *s, const struct rung *rung,
                          const struct part_kind *method) {
  const struct part_kind *precond = rung->precond;
  if (precond == &none_kind) return true;
  if (precond == &jacobi_kind) return method == &minres_kind ? s->one_signed : s->full_diagonal;
  bool allows_any = looks_definite(s) || !needs_hermitian(method);
  if (precond == &direct_kind)
    return s->has_direct && allows_any && (!rung->replaces_pivots || s->has_null_pivot);
  /* Petrov-Galerkin levels may be unstable, but unsmoothed ones keep a dominant diagonal. */
  if (rung->is_unsmoothed && !(s->multigrid_has_failed && s->dominant && !s->hermitian))
    return false;
  if (has_levels(precond))
    return has_structure_for(s, precond) && allows_any &&
           factor_bytes(s, s->rows, s->entries, 1.5) <= 2 * half_budget(s);
  if (factor_bytes(s, s->rows, s->entries, 1.5) > half_budget(s)) return false;
  if (precond == &ic_kind) return looks_definite(s);
  /* Better factors of a singular matrix only magnify its null vectors more. */
  return !needs_hermitian(method) && (precond == &ilut_kind ? !s->singular : s->full_diagonal);
}

static bool suits(const struct situation *s, int rung) {
  const struct part_kind *method = method_on(s, rung);
  const struct part_kind *precond = ladder_chooses_precond(s) ? rungs[rung].precond : s->precond;
  bool keeps_hermitian = s->hermitian && !(s->precond_traits & PART_NOT_HERMITIAN);
  if (!s->method && method == &cg_kind && !(looks_definite(s) && keeps_hermitian)) return false;
  if (!s->method && method == &minres_kind &&
      !(keeps_hermitian && (s->one_signed || precond == &none_kind)))
    return false;
  if (!ladder_chooses_precond(s)) return !has_iterations_that_scale(rung) || is_its_own(s, rung);
  return !(looks_definite(s) && rungs[rung].skip_if_definite) &&
         precond_suits(s, &rungs[rung], method);
}

static bool repeats(const struct situation *s, int rung) {
  char ours[SPARGO_TEXT_SIZE], theirs[SPARGO_TEXT_SIZE];
  ladder_settings(s, rung, s->precond_traits, ours);
  for (int earlier = 0; earlier < rung; earlier++) {
    if (!suits(s, earlier)) continue;
    ladder_settings(s, earlier, s->precond_traits, theirs);
    if (!strcmp(ours, theirs)) return true;
  }
  return false;
}

bool ladder_is_open(const struct ladder *ladder, int rung) {
  return !ladder->rungs[rung].has_failed && suits(&ladder->situation, rung) &&
         !repeats(&ladder->situation, rung);
}

static struct cost modelled_cost(const struct situation *s, int rung) {
  struct cost cost = cost_of(s, method_on(s, rung), rungs[rung].precond, rungs[rung].fill);
  if (rungs[rung].is_unsmoothed) cost.iterations *= 4;
  return cost;
}

/* The most by which a try has needed more iterations than the model gave it. */
static double hardness(const struct ladder *ladder) {
  double most = 1;
  for (int rung = 0; rung < LENGTH_OF(rungs); rung++)
    if (ladder->rungs[rung].cost.iterations && rungs[rung].precond != &direct_kind)
      most = fmax(most, ladder->rungs[rung].cost.iterations /
                            modelled_cost(&ladder->situation, rung).iterations);
  return most;
}

struct cost ladder_cost(const struct ladder *ladder, int rung) {
  struct cost known = ladder->rungs[rung].cost, cost = modelled_cost(&ladder->situation, rung);
  if (!has_iterations_that_scale(rung)) cost.iterations *= hardness(ladder);
  if (known.setup) cost.setup = known.setup;
  if (known.iteration) cost.iteration = known.iteration;
  if (known.iterations) cost.iterations = known.iterations;
  return cost;
}

static double total_of(const struct ladder *ladder, int rung) {
  if (ladder_chooses_precond(&ladder->situation)) return cost_total(ladder_cost(ladder, rung));
  return is_its_own(&ladder->situation, rung) && !rungs[rung].replaces_pivots ? -1 : rung;
}

/* Only a dominant diagonal vouches for the model's iterations, and only a partition that follows
 * the graph for its set-ups. Elsewhere a factorisation is worth a premium, which grows with each
 * try that lets us down, and so bounds their sum. A solid starts with one, since nothing shows
 * whether it is nearly incompressible. */
static double premium_of(const struct ladder *ladder, int rung) {
  const double step = 1.5, wide_cut = 0.25;
  const struct situation *s = &ladder->situation;
  if (!ladder_chooses_precond(s) || rungs[rung].precond != &direct_kind) return 1;
  double premium = s->cut > wide_cut ? step : 1;
  if (s->dominant) return premium;
  if (looks_definite(s) && s->elliptic && (s->block_size > 1 || s->near_null_count > 1))
    premium *= step;
  for (int other = 0; other < LENGTH_OF(rungs); other++)
    if (ladder->rungs[other].has_let_down && rungs[other].precond != &direct_kind) premium *= step;
  return premium;
}

/* The model may be twice too high for a factorisation. Where that matters, its analysis decides. */
static double rank_of(const struct ladder *ladder, int rung) {
  double premium = premium_of(ladder, rung);
  bool awaits_analysis = premium > 1 && !ladder->rungs[rung].cost.setup;
  return total_of(ladder, rung) / premium / (awaits_analysis ? 2 : 1);
}

static int cheapest(const struct ladder *ladder, int except, bool only_scalable) {
  int best = NO_RUNG;
  double least = INFINITY;
  for (int rung = 0; rung < LENGTH_OF(rungs); rung++) {
    if (rung == except || (only_scalable && !has_iterations_that_scale(rung))) continue;
    double total = rank_of(ladder, rung);
    if ((best != NO_RUNG && !(total < least)) || !ladder_is_open(ladder, rung)) continue;
    best = rung;
    least = total;
  }
  return best;
}

int ladder_cheapest(const struct ladder *ladder, int except) {
  return cheapest(ladder, except, false);
}

/* An iteration yields only to what is likely to work. A factorisation, whose cost is certain,
 * yields to anything that may be cheaper. */
double ladder_allowance(const struct ladder *ladder, int rung) {
  if (!ladder_chooses_precond(&ladder->situation) || ladder->rungs[rung].has_yielded)
    return INFINITY;
  int other = cheapest(ladder, rung, rungs[rung].precond != &direct_kind);
  if (other == NO_RUNG) return INFINITY;
  return fmax(premium_of(ladder, rung) * total_of(ladder, other), 2 * ladder->rungs[rung].regret);
}

/* Exact factors need more than a few iterations only where a pivot is mere rounding. Multigrid is
 * sure to converge on a dominant definite matrix, so it gets the time to cross a plateau of cg. */
double ladder_budget(const struct ladder *ladder, int rung) {
  const double refinements = 8;
  const struct situation *s = &ladder->situation;
  double allowance = ladder_allowance(ladder, rung);
  if (!isfinite(allowance)) return INFINITY;
  if (rungs[rung].precond == &amg_kind && s->dominant && looks_definite(s)) allowance *= 2;
  return is_exact(rung) ? refinements : allowance / ladder_cost(ladder, rung).iteration;
}

void ladder_note_failure(struct ladder *ladder, int rung, enum stop reason,
                         double iterations_left) {
  const double far_more = 10;
  struct situation *s = &ladder->situation;
  struct experience *experience = &ladder->rungs[rung];
  if (reason == STOP_STAGNATION && iterations_left) {
    experience->has_yielded = true;
    experience->cost.iterations = iterations_left;
  } else {
    experience->has_failed = true;
    if (reason == STOP_STAGNATION || reason == STOP_LIMIT)
      experience->cost.iterations = far_more * ladder_cost(ladder, rung).iterations;
  }
  experience->has_let_down = true;
  s->indefinite |= reason == STOP_INDEFINITE;
  s->singular |= reason == STOP_SINGULAR;
  s->has_null_pivot |= is_exact(rung);
  s->multigrid_has_failed |= rungs[rung].precond == &amg_kind;
}

/* A residual may not start to fall until the iterations have crossed the mesh, whose true width is
 * enough for multigrid. The steps of cg and minres are cheap, and their residuals fall unevenly. No
 * other method betters cg with the same preconditioner. */
int64_t ladder_patience(const struct ladder *ladder, int rung) {
  const struct situation *s = &ladder->situation;
  double crossing = fmax(100, fmin(sqrt((double)s->whole_rows), 1000));
  const struct part_kind *method = method_on(s, rung);
  if (method != &cg_kind && ladder_chooses_precond(s) && rungs[rung].precond == &amg_kind)
    return (int64_t)fmax(100, fmin(crossing, 2 * s->shape.diameter));
  if (method != &cg_kind && method != &minres_kind) return (int64_t)crossing;
  if (method == &cg_kind && !ladder_chooses_precond(s)) return 0;
  bool is_modelled = ladder_chooses_precond(s) && looks_definite(s) && !s->high_contrast;
  return (int64_t)fmax(3 * crossing, is_modelled ? modelled_cost(s, rung).iterations : 0);
}

bool ladder_is_strongest(const struct ladder *ladder, int rung) {
  const double dearer = 20, brief = 1; /* a factor, and modelled seconds */
  if (!ladder_chooses_precond(&ladder->situation) || rungs[rung].precond == &direct_kind)
    return true;
  double within_reason = fmax(dearer * total_of(ladder, rung), brief);
  for (int other = 0; other < LENGTH_OF(rungs); other++)
    if (other != rung && (has_iterations_that_scale(other) || rungs[other].precond == &ilut_kind) &&
        total_of(ladder, other) <= within_reason && ladder_is_open(ladder, other))
      return false;
  return true;
}

static double solve_seconds(const struct ladder *ladder, int rung) {
  struct cost cost = ladder_cost(ladder, rung);
  return cost.iterations * cost.iteration;
}

void ladder_note_solve(struct ladder *ladder, int rung, int64_t iterations) {
  if (!ladder_chooses_precond(&ladder->situation) || !iterations) return;
  ladder->rungs[rung].cost.iterations = (double)iterations;
  for (int other = 0; other < LENGTH_OF(rungs); other++) {
    double *regret = &ladder->rungs[other].regret;
    if (other != rung && has_iterations_that_scale(other))
      *regret = fmax(*regret + solve_seconds(ladder, rung) - solve_seconds(ladder, other), 0);
  }
}

/* A refresh of multigrid costs about a third of its set-up. */
static double refresh_seconds(const struct ladder *ladder, int rung) {
  return ladder_cost(ladder, rung).setup / (has_levels(rungs[rung].precond) ? 3 : 1);
}

void ladder_note_new_values(struct ladder *ladder, int rung) {
  if (!ladder_chooses_precond(&ladder->situation)) return;
  for (int other = 0; other < LENGTH_OF(rungs); other++) {
    double *regret = &ladder->rungs[other].regret;
    if (other != rung && has_iterations_that_scale(other))
      *regret = fmax(*regret + refresh_seconds(ladder, rung) - refresh_seconds(ladder, other), 0);
  }
}

bool ladder_is_on_trial(const struct ladder *ladder, int rung) {
  return ladder_chooses_precond(&ladder->situation) && !has_iterations_that_scale(rung) &&
         !ladder->rungs[rung].cost.iterations;
}

int ladder_better_for_many(const struct ladder *ladder, int rung, int64_t more) {
  int best = NO_RUNG;
  if (!ladder_chooses_precond(&ladder->situation) || !ladder->rungs[rung].cost.iterations)
    return NO_RUNG;
  /* The model is too rough to be worth following for less than half. */
  double least = solve_seconds(ladder, rung) / 2;
  for (int other = 0; other < LENGTH_OF(rungs); other++) {
    if (other == rung || !has_iterations_that_scale(other)) continue;
    double each = solve_seconds(ladder, other);
    double saved =
        ladder->rungs[other].regret + (double)more * (solve_seconds(ladder, rung) - each);
    if (each >= least || saved < 2 * ladder_cost(ladder, other).setup ||
        !ladder_is_open(ladder, other))
      continue;
    best = other;
    least = each;
  }
  return best;
}

static const char *describe_matrix(const struct situation *s) {
  if (!s->has_source) return "There is no matrix to examine";
  if (s->has_gradient) return "The matrix is of edge elements";
  if (s->has_cells && !s->is_saddle) return "The matrix has cells with a pressure";
  if (!s->full_diagonal) return "The matrix has zeros on its diagonal";
  if (!s->hermitian)
    return s->is_complex ? "The matrix is not Hermitian" : "The matrix is not symmetric";
  if (s->one_signed)
    return s->is_complex ? "The matrix is Hermitian with a diagonal of one sign"
                         : "The matrix is symmetric with a diagonal of one sign";
  return s->is_complex ? "The matrix is Hermitian with a diagonal of both signs"
                       : "The matrix is symmetric with a diagonal of both signs";
}

void ladder_explain(const struct ladder *ladder, char text[SPARGO_TEXT_SIZE]) {
  const struct situation *s = &ladder->situation;
  snprintf(text, SPARGO_TEXT_SIZE, "%s", describe_matrix(s));
  if (ladder_chooses_precond(s)) {
    int first = ladder_cheapest(ladder, NO_RUNG);
    APPEND("%s, and at about %.0f edges across %s looks cheapest",
           !s->elliptic       ? ""
           : s->high_contrast ? ", is elliptic with a high contrast"
                              : ", is elliptic",
           s->shape.diameter, rungs[first].precond->name);
  }
  APPEND(".");
}
