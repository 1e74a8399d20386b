/* Says why a solve failed, from what it found, and what to do about that. */
#include "base/solver/solver.h"

#include "env/plain_locale.h"

#include <math.h>
#include <stdio.h>

static const char *const usual_advice[STOP_RESTART] = {
    [STOP_CONVERGED] = "",
    [STOP_APPLIED] = "",
    [STOP_LIMIT] = "Raise max_iterations, or try another method or preconditioner.",
    [STOP_BREAKDOWN] = "The method met a zero divisor. Try another; the matrix may be singular.",
    [STOP_STAGNATION] = "The residual stopped falling. Try a larger restart for gmres, or a "
                        "stronger preconditioner.",
    [STOP_DIVERGENCE] = "The residual grew without bound. Try method=gmres.",
    [STOP_NON_FINITE] = "Look for a NaN or an infinity in the matrix, b and the guess.",
    [STOP_INDEFINITE] = "cg needs a definite matrix, and cg and minres a definite preconditioner. "
                        "Try method=gmres.",
    [STOP_INCONSISTENT] = "Part of b lies in the left null space, where no x can match it. Mend b, "
                          "or drop that part with inconsistent=project.",
    [STOP_INTERRUPTED] = "To go on, solve again with this x as the guess.",
    [STOP_SINGULAR] = "The matrix is singular to working precision: x grew until A x was only "
                      "rounding. Look for unknowns that nothing holds in place, or declare the "
                      "null space."};

/* The next number above it that has one digit. */
static double rounded_up(double number) {
  double unit = pow(10, floor(log10(number)));
  return (floor(number / unit) + 1) * unit;
}

#define ADVISE(...) snprintf(solver->advice, sizeof solver->advice, __VA_ARGS__)

void solver_advise(spargo_solver *solver, const struct goal *goal, const struct result *result) {
  PLAIN_LOCALE;
  const struct accuracy *x = &result->accuracy;
  enum stop reason = result->reason;
  const char *precision = type_is_single(solver->op.type) ? ", or use double precision" : "";
  bool is_slow = reason == STOP_LIMIT || reason == STOP_STAGNATION;
  if (is_below_floor(goal, result))
    ADVISE("The tolerance is below what rounding allows, and x is as good as this precision can "
           "hold. Ask for rtol=%.0e or leave it at auto%s.",
           rounded_up(fmax(x->residual[PLAIN], x->floor[PLAIN])), precision);
  else if (reason == STOP_ROUNDING)
    ADVISE("The residual is at rounding, but refinement could not settle x: the system is too "
           "ill-conditioned for this precision. Try a stronger preconditioner%s.",
           precision);
  else if (reason == STOP_INCONSISTENT && !solver->null_space &&
           !solver->couplings.rows_sum_to_zero)
    ADVISE("The pressure floats, so the constraints' part of b must sum to zero, as what flows in "
           "must flow out. Mend b, or drop its mean with inconsistent=project.");
  else if (reason == STOP_INCONSISTENT && !solver->null_space)
    ADVISE("Every row sums to zero, to rounding, so the constants are a null space, and no x can "
           "match b's mean. Fix one unknown, mend b, or drop the mean with inconsistent=project.");
  else if (solver->exhausted && reason != STOP_SINGULAR &&
           !solver_named_kind(solver, PRECOND_SLOT) && x->residual[PLAIN] > goal->tolerances.rtol)
    ADVISE("Nothing that auto tried converged; `tried` lists them. The matrix may be singular, "
           "with b outside its range. If not, raise max_iterations, or give precond=direct the "
           "memory that it needs.");
  else if (is_slow && x->residual[PLAIN] <= goal->tolerances.rtol)
    ADVISE("The residual is small, but x may still be wrong: the scaled residual is %.0e and the "
           "estimated error %.0e, at a contrast of %.0e. Raise max_iterations, or try precond=amg "
           "or precond=direct%s.",
           x->residual[SCALED], result->error_estimate, solver->couplings.contrast, precision);
  else
    ADVISE("%s", usual_advice[reason]);
}
