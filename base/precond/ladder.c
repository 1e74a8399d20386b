#include "base/precond/ladder.h"

#include <math.h>

enum { LONG_RESTART = 200, FEW_LAYERS = 3 };
enum { LEAST_BUDGET = 256 << 20, BUDGET_IN_MATRICES = 8 };
enum { FACTOR_ROW_BYTES = 100 }; /* for the orders, the offsets and the vectors of two triangles */

/* From this size on, gmres's basis costs more than its steadiness is worth in a first try, and
 * multigrid wins back its set-up. */
enum { MANY_ROWS = 100000 };

/* A method that was named takes the place of each rung's, and so does a preconditioner. */
static const struct rung {
  int method, precond;
  double drop, fill;
  int overlap;
  bool weaker_than_ic, long_restart;
} rungs[] = {
    {METHOD_CG, .precond = PRECOND_AMG},
    {METHOD_GMRES, PRECOND_AMG, .weaker_than_ic = true},
    {METHOD_CG, .precond = PRECOND_JACOBI},
    {METHOD_CG, .precond = PRECOND_IC},
    {METHOD_GMRES, PRECOND_JACOBI, .weaker_than_ic = true},
    {METHOD_BICGSTAB, PRECOND_ILU, .weaker_than_ic = true},
    {METHOD_GMRES, PRECOND_ILUT, 1e-3, 10, 1, .long_restart = true},
    {METHOD_GMRES, PRECOND_ILUT, 1e-3, 10, ALL_LAYERS, .long_restart = true},
    {METHOD_GMRES, PRECOND_ILUT, 1e-6, 40, ALL_LAYERS, .long_restart = true},
    {METHOD_GMRES, PRECOND_ILUT, 1e-14, 1000, ALL_LAYERS, .long_restart = true},
    {METHOD_MINRES, .precond = PRECOND_JACOBI},
    {METHOD_MINRES, .precond = PRECOND_NONE},
    {METHOD_GMRES, PRECOND_NONE, .long_restart = true},
};

/* Half is for the preconditioner, and half for a long restart. */
static double half_budget(const struct situation *s) {
  double matrix = (double)(s->entries * (s->value_bytes + 4) + s->rows * 8);
  if (s->asked->precond_memory != AUTOMATIC) return s->asked->precond_memory / 2;
  return fmax(LEAST_BUDGET, BUDGET_IN_MATRICES * matrix) / 2;
}

static double factor_bytes(const struct situation *s, int64_t rows, int64_t entries, double fill) {
  return (double)(rows * FACTOR_ROW_BYTES) + fill * (double)(entries * (s->value_bytes + 4));
}

static bool chooses_precond(const struct situation *s) {
  return s->asked->precond == PRECOND_AUTO && s->has_source && !s->has_operator;
}

bool ladder_weighs_multigrid(const struct situation *s) {
  return chooses_precond(s) && (s->whole_rows >= MANY_ROWS || s->high_contrast) && s->full_diagonal;
}

static bool keeps_hermitian(const struct situation *s, const struct settings *chosen) {
  int kind = chosen->precond;
  bool lopsided =
      s->ranks > 1 && chosen->precond_overlap && chosen->precond_restricted == RESTRICTED_YES;
  if (kind == PRECOND_SCHWARZ && !lopsided) kind = PRECOND_JACOBI + chosen->precond_local;
  return kind != PRECOND_ILUT && kind != PRECOND_SCHWARZ && kind != PRECOND_OPERATOR;
}

/* A subdomain may be the whole matrix only where that leaves room for much fill. */
static void choose_threshold(const struct situation *s, const struct rung *rung,
                             struct settings *chosen) {
  bool whole_fits = factor_bytes(s, s->whole_rows, s->whole_entries, 10) <= half_budget(s);
  chosen->precond_drop = rung->drop;
  chosen->precond_fill_limit = rung->fill;
  chosen->precond_memory = fmax(half_budget(s) - factor_bytes(s, s->rows, 0, 0), 0);
  if (s->ranks == 1) return;
  chosen->precond = PRECOND_SCHWARZ;
  chosen->precond_local = PRECOND_ILUT - PRECOND_JACOBI;
  chosen->precond_overlap = rung->overlap == ALL_LAYERS && !whole_fits ? FEW_LAYERS : rung->overlap;
}

struct settings ladder_settings(const struct situation *s, int rung_number) {
  const struct rung *rung = &rungs[rung_number];
  struct settings chosen = *s->asked;
  if (chosen.method == METHOD_AUTO) {
    double affordable = half_budget(s) / (double)MAXIMUM(s->rows * s->value_bytes, 1);
    chosen.method = rung->method;
    if (rung->weaker_than_ic && s->whole_rows >= MANY_ROWS) chosen.method = METHOD_BICGSTAB;
    if (s->operator_varies) chosen.method = METHOD_FGMRES;
    if (rung->long_restart)
      chosen.restart = MAXIMUM(chosen.restart, (int64_t)fmin(affordable, LONG_RESTART));
  }
  if (chooses_precond(s)) {
    chosen.precond = rung->precond;
    if (rung->precond == PRECOND_ILUT) choose_threshold(s, rung, &chosen);
  }
  if (s->asked->method == METHOD_AUTO && chosen.precond == PRECOND_AMG &&
      chosen.precond_cycle == CYCLE_K && !s->has_operator)
    chosen.method = chosen.method == METHOD_CG ? METHOD_FCG : METHOD_FGMRES;
  if (chosen.precond_restricted == RESTRICTED_AUTO)
    chosen.precond_restricted =
        method_is_hermitian(s->asked->method) ? RESTRICTED_NO : RESTRICTED_YES;
  if (s->has_operator) chosen.precond = PRECOND_OPERATOR;
  if (chosen.precond == PRECOND_AUTO) chosen.precond = PRECOND_NONE;
  return chosen;
}

static bool precond_suits(const struct situation *s, int kind, int method) {
  if (kind == PRECOND_NONE) return true;
  if (kind == PRECOND_JACOBI)
    return method == METHOD_MINRES ? s->positive_diagonal : s->full_diagonal;
  bool definite = s->hermitian && s->positive_diagonal;
  if (kind == PRECOND_AMG)
    return ladder_weighs_multigrid(s) && s->elliptic &&
           factor_bytes(s, s->rows, s->entries, 1.5) <= 2 * half_budget(s) &&
           (definite || (method != METHOD_BICG && !method_is_hermitian(method)));
  if (factor_bytes(s, s->rows, s->entries, 1.5) > half_budget(s)) return false;
  if (kind == PRECOND_IC) return definite && !s->indefinite;
  return !method_is_hermitian(method) && (kind == PRECOND_ILUT || s->full_diagonal);
}

static bool suits(const struct situation *s, int rung) {
  struct settings chosen = ladder_settings(s, rung);
  bool definite = s->hermitian && s->positive_diagonal && !s->indefinite;
  if (s->asked->method == METHOD_AUTO &&
      (chosen.method == METHOD_CG || chosen.method == METHOD_FCG) &&
      !(definite && keeps_hermitian(s, &chosen)))
    return false;
  if (s->asked->method == METHOD_AUTO && chosen.method == METHOD_MINRES &&
      !(s->hermitian && keeps_hermitian(s, &chosen) &&
        (s->positive_diagonal || chosen.precond == PRECOND_NONE)))
    return false;
  if (!chooses_precond(s) && rungs[rung].precond == PRECOND_AMG) return false;
  if (chooses_precond(s) && definite && rungs[rung].weaker_than_ic) return false;
  return !chooses_precond(s) || precond_suits(s, rungs[rung].precond, chosen.method);
}

static bool repeats(const struct situation *s, int rung) {
  struct settings ours = ladder_settings(s, rung);
  for (int earlier = 0; earlier < rung; earlier++) {
    struct settings theirs = ladder_settings(s, earlier);
    if (suits(s, earlier) && ours.method == theirs.method && ours.restart == theirs.restart &&
        ours.precond == theirs.precond && ours.precond_drop == theirs.precond_drop &&
        ours.precond_overlap == theirs.precond_overlap)
      return true;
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
  int method = ladder_settings(s, rung).method;
  return (int64_t)crossing * (method == METHOD_CG || method == METHOD_MINRES ? 3 : 1);
}

bool ladder_is_strongest(const struct situation *s, int rung) {
  if (!chooses_precond(s)) return true;
  if (rungs[rung].precond == PRECOND_AMG) return s->whole_rows >= MANY_ROWS;
  return rungs[rung].precond == PRECOND_ILUT && rungs[rung + 1].precond != PRECOND_ILUT;
}

const char *ladder_reason(const struct situation *s) {
  if (!s->has_source) return "There is no matrix to examine";
  if (!s->full_diagonal) return "The diagonal has zeros";
  if (s->elliptic && ladder_weighs_multigrid(s))
    return s->whole_rows >= MANY_ROWS ? "The matrix is large, and looks elliptic"
                                      : "The matrix looks elliptic, with a high contrast";
  if (!s->hermitian) return "The matrix is not known to be Hermitian";
  return s->positive_diagonal ? "The matrix is Hermitian with a positive diagonal"
                              : "The matrix is Hermitian, but its diagonal is not positive";
}
