#include "base/solver/ladder.h"

#include "env/plain_locale.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LONG_RESTART = 200, FEW_LAYERS = 3, ALL_LAYERS = -1 };
enum { LEAST_BUDGET = 256 << 20, BUDGET_IN_MATRICES = 8 };
enum { FACTOR_ROW_BYTES = 100 }; /* for the orders, the offsets and the vectors of two triangles */

/* From this size on, gmres's basis costs more than its steadiness is worth in a first try, and
 * multigrid wins back its set-up. */
enum { MANY_ROWS = 100000 };

/* A method that was named takes the place of each rung's, and so does a preconditioner. */
static const struct rung {
  const struct part_kind *method, *precond;
  double drop, fill;
  int overlap;
  bool skip_if_definite, long_restart;
} rungs[] = {
#define ILUT(drop_tolerance, fill_limit, layers)                                                   \
  {                                                                                                \
    .method = &gmres_kind, .precond = &ilut_kind, .drop = (drop_tolerance), .fill = (fill_limit),  \
    .overlap = (layers), .long_restart = true                                                      \
  }
    {.method = &cg_kind, .precond = &amg_kind},
    {.method = &gmres_kind, .precond = &amg_kind, .skip_if_definite = true},
    {.method = &cg_kind, .precond = &jacobi_kind},
    {.method = &cg_kind, .precond = &ic_kind},
    {.method = &gmres_kind, .precond = &jacobi_kind, .skip_if_definite = true},
    {.method = &bicgstab_kind, .precond = &ilu_kind, .skip_if_definite = true},
    ILUT(1e-3, 10, 1),
    ILUT(1e-3, 10, ALL_LAYERS),
    ILUT(1e-6, 40, ALL_LAYERS),
    ILUT(1e-14, 1000, ALL_LAYERS),
    {.method = &minres_kind, .precond = &jacobi_kind},
    {.method = &minres_kind, .precond = &none_kind},
    {.method = &gmres_kind, .precond = &none_kind, .long_restart = true},
};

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

bool ladder_weighs_multigrid(const struct situation *s) {
  return ladder_chooses_precond(s) && (s->whole_rows >= MANY_ROWS || s->high_contrast) &&
         s->full_diagonal;
}

/* The rung's own method, or the one that was named. */
static const struct part_kind *method_on(const struct situation *s, int rung) {
  if (s->method) return s->method;
  if (rungs[rung].skip_if_definite && s->whole_rows >= MANY_ROWS) return &bicgstab_kind;
  return rungs[rung].method;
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
  if (!s->method && rungs[rung].long_restart && long_restart > s->restart)
    APPEND(" restart=%" PRId64, long_restart);
  if (s->has_operator) return;
  const struct part_kind *precond = s->precond ? s->precond : rungs[rung].precond;
  if (ladder_chooses_precond(s) && precond == &ilut_kind)
    append_ilut(s, &rungs[rung], text);
  else
    APPEND(" precond=%s", s->precond || s->has_source ? precond->name : "none");
}

static bool precond_suits(const struct situation *s, const struct part_kind *precond,
                          const struct part_kind *method) {
  if (precond == &none_kind) return true;
  if (precond == &jacobi_kind)
    return method == &minres_kind ? s->positive_diagonal : s->full_diagonal;
  bool definite = s->hermitian && s->positive_diagonal;
  if (precond == &amg_kind)
    return ladder_weighs_multigrid(s) && s->elliptic &&
           factor_bytes(s, s->rows, s->entries, 1.5) <= 2 * half_budget(s) &&
           (definite || !needs_hermitian(method));
  if (factor_bytes(s, s->rows, s->entries, 1.5) > half_budget(s)) return false;
  if (precond == &ic_kind) return definite && !s->indefinite;
  return !needs_hermitian(method) && (precond == &ilut_kind || s->full_diagonal);
}

static bool suits(const struct situation *s, int rung) {
  const struct part_kind *method = method_on(s, rung);
  const struct part_kind *precond = ladder_chooses_precond(s) ? rungs[rung].precond : s->precond;
  bool definite = s->hermitian && s->positive_diagonal && !s->indefinite;
  bool keeps_hermitian = s->hermitian && !(s->precond_traits & PART_NOT_HERMITIAN);
  if (!s->method && method == &cg_kind && !(definite && keeps_hermitian)) return false;
  if (!s->method && method == &minres_kind &&
      !(keeps_hermitian && (s->positive_diagonal || precond == &none_kind)))
    return false;
  if (!ladder_chooses_precond(s)) return rungs[rung].precond != &amg_kind;
  return !(definite && rungs[rung].skip_if_definite) && precond_suits(s, precond, method);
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

int ladder_next(const struct situation *s, int first) {
  for (int rung = first; rung < LENGTH_OF(rungs); rung++)
    /* Better factors of a singular matrix only magnify its null vectors more. */
    if (suits(s, rung) && !repeats(s, rung) && !(s->singular && rungs[rung].drop > 0)) return rung;
  return NO_RUNG;
}

/* A residual may not start to fall until the iterations have crossed the mesh. The steps of cg and
 * minres are cheap, and their residuals fall unevenly. */
int64_t ladder_patience(const struct situation *s, int rung) {
  double crossing = fmax(100, fmin(sqrt((double)s->whole_rows), 1000));
  const struct part_kind *method = method_on(s, rung);
  return (int64_t)crossing * (method == &cg_kind || method == &minres_kind ? 3 : 1);
}

bool ladder_is_strongest(const struct situation *s, int rung) {
  if (!ladder_chooses_precond(s)) return true;
  if (rungs[rung].precond == &amg_kind) return s->whole_rows >= MANY_ROWS;
  return rungs[rung].precond == &ilut_kind && rungs[rung + 1].precond != &ilut_kind;
}

const char *ladder_reason(const struct situation *s) {
  if (!s->has_source) return "There is no matrix to examine";
  if (!s->full_diagonal) return "The diagonal has zeros";
  if (s->elliptic && ladder_weighs_multigrid(s))
    return s->whole_rows >= MANY_ROWS ? "The matrix is large, and looks elliptic"
                                      : "The matrix looks elliptic, with a high contrast";
  if (!s->hermitian)
    return s->is_complex ? "The matrix is not known to be Hermitian"
                         : "The matrix is not known to be symmetric";
  if (s->positive_diagonal)
    return s->is_complex ? "The matrix is Hermitian with a positive diagonal"
                         : "The matrix is symmetric with a positive diagonal";
  return s->is_complex ? "The matrix is Hermitian, but its diagonal is not positive"
                       : "The matrix is symmetric, but its diagonal is not positive";
}
