#include "base/krylov/lsmr.h"

#include "env/communication.h"

#include <math.h>

static int64_t height_of(const struct scaled_system *system) {
  return (system->adjoint ? system->op->columns : system->op->rows)->local_size;
}

static int64_t width_of(const struct scaled_system *system) {
  return (system->adjoint ? system->op->rows : system->op->columns)->local_size;
}

#define SYSTEM_MAP(system, name, count, ...)                                                       \
  MAP(context_of((system)->op->owner), name, (system)->op->type, count, __VA_ARGS__)

/* y = a x + b y */
static void combine(const struct scaled_system *system, int64_t count, double a, void *x, double b,
                    void *y) {
  if (b == 0)
    SYSTEM_MAP(system, scale, count, .vectors = {y, x}, .constants = {{a, 0}});
  else
    SYSTEM_MAP(system, axpby, count, .vectors = {y, x}, .constants = {{a, 0}, {b, 0}});
}

static void scale_columns(const struct scaled_system *system, void *source, void *target) {
  SYSTEM_MAP(system, multiply, system->op->columns->local_size,
             .vectors = {target, source, system->scales});
}

static spargo_status multiply(const struct scaled_system *system, bool adjoint, const void *x,
                              void *y) {
  return operator_apply(system->op, system->op->type,
                        (struct request){.x = x, .y = y, .adjoint = adjoint});
}

/* u = B v + factor u */
static spargo_status apply(const struct scaled_system *system, void *v, double factor,
                           struct stacked u, struct stacked spare) {
  if (system->adjoint) {
    TRY(multiply(system, true, v, spare.upper));
    scale_columns(system, spare.upper, spare.upper);
  } else {
    scale_columns(system, v, spare.lower);
    TRY(multiply(system, false, spare.lower, spare.upper));
    if (u.lower) combine(system, width_of(system), system->damping, spare.lower, factor, u.lower);
  }
  combine(system, height_of(system), 1, spare.upper, factor, u.upper);
  return SPARGO_SUCCESS;
}

spargo_status scaled_system_apply_adjoint(const struct scaled_system *system, struct stacked u,
                                          double factor, void *v, void *spare) {
  TRY(multiply(system, true, u.upper, spare));
  if (u.lower) combine(system, width_of(system), system->damping, u.lower, 1, spare);
  scale_columns(system, spare, spare);
  combine(system, width_of(system), 1, spare, factor, v);
  return SPARGO_SUCCESS;
}

static spargo_status apply_adjoint(const struct scaled_system *system, struct stacked u,
                                   double factor, void *v, struct stacked spare) {
  if (!system->adjoint) return scaled_system_apply_adjoint(system, u, factor, v, spare.lower);
  scale_columns(system, u.upper, spare.upper);
  TRY(multiply(system, false, spare.upper, spare.lower));
  combine(system, width_of(system), 1, spare.lower, factor, v);
  return SPARGO_SUCCESS;
}

/* The second part, if any, is over B's columns. */
static spargo_status normalize(const struct scaled_system *system, int64_t count, struct stacked v,
                               double *norm) {
  spargo_context *context = context_of(system->op->owner);
  double lower = 0;
  TRY(norm_of_entries(context, system->op->type, count, v.upper, norm));
  if (v.lower) TRY(norm_of_entries(context, system->op->type, width_of(system), v.lower, &lower));
  *norm = hypot(*norm, lower);
  if (*norm == 0) return SPARGO_SUCCESS;
  combine(system, count, 1 / *norm, v.upper, 0, v.upper);
  if (v.lower) combine(system, width_of(system), 1 / *norm, v.lower, 0, v.lower);
  return SPARGO_SUCCESS;
}

/* The two QR factorisations of the bidiagonal matrix, and the third that gives the residual's norm.
 * The names are the paper's. */
struct rotations {
  double alpha_bar, zeta_bar, zeta, rho, rho_bar, c_bar, s_bar;
  double beta_double_dot, beta_dot, rho_dot, tau_tilde, theta_tilde;
};

/* The coefficients of one iteration's updates of the vectors. */
struct updates {
  double h_bar, y, h;
};

static struct updates rotate(struct rotations *q, double alpha, double beta, double *residual) {
  const struct rotations old = *q;
  q->rho = hypot(old.alpha_bar, beta);
  double c = old.alpha_bar / q->rho, s = beta / q->rho, theta = s * alpha;
  q->alpha_bar = c * alpha;

  double theta_bar = old.s_bar * q->rho;
  q->rho_bar = hypot(old.c_bar * q->rho, theta);
  q->c_bar = old.c_bar * q->rho / q->rho_bar;
  q->s_bar = theta / q->rho_bar;
  q->zeta = q->c_bar * old.zeta_bar;
  q->zeta_bar = -q->s_bar * old.zeta_bar;

  double beta_hat = c * old.beta_double_dot, rho_tilde = hypot(old.rho_dot, theta_bar);
  double c_tilde = old.rho_dot / rho_tilde, s_tilde = theta_bar / rho_tilde;
  q->beta_double_dot = -s * old.beta_double_dot;
  q->theta_tilde = s_tilde * q->rho_bar;
  q->rho_dot = c_tilde * q->rho_bar;
  q->beta_dot = c_tilde * beta_hat - s_tilde * old.beta_dot;
  q->tau_tilde = (old.zeta - old.theta_tilde * old.tau_tilde) / rho_tilde;
  double tau_dot = (q->zeta - q->theta_tilde * q->tau_tilde) / q->rho_dot;
  *residual = hypot(q->beta_dot - tau_dot, q->beta_double_dot);
  return (struct updates){.h_bar = -(theta_bar / old.rho) * (q->rho / old.rho_bar),
                          .y = q->zeta / q->rho / q->rho_bar,
                          .h = -theta / q->rho};
}

spargo_status lsmr(const struct scaled_system *system, struct stacked c, void *y, lsmr_judge judge,
                   void *user) {
  spargo_context *context = context_of(system->op->owner);
  SCRATCH(scratch, context);
  spargo_type type = system->op->type;
  int64_t height = height_of(system), width = width_of(system);
  struct stacked u = c, spare;
  void *v, *h, *h_bar;
  void **wide[] = {&v, &h, &h_bar, &spare.lower};
  for (int i = 0; i < LENGTH_OF(wide); i++) TRY(BACKEND_VALUES(&scratch, *wide[i], width, type));
  TRY(BACKEND_VALUES(&scratch, spare.upper, height, type));
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  SYSTEM_MAP(system, fill, width, .vectors = {y});
  SYSTEM_MAP(system, fill, width, .vectors = {h_bar});

  double alpha, beta;
  TRY(normalize(system, height, u, &beta));
  TRY(apply_adjoint(system, u, 0, v, spare));
  TRY(normalize(system, width, (struct stacked){v, NULL}, &alpha));
  combine(system, width, 1, v, 0, h);
  struct rotations q = {.alpha_bar = alpha,
                        .zeta_bar = alpha * beta,
                        .rho = 1,
                        .rho_bar = 1,
                        .c_bar = 1,
                        .beta_double_dot = beta,
                        .rho_dot = 1};
  struct lsmr_progress progress = {.norm = 0};
  double h_norm = 1; /* B h has the norm rho */
  for (bool stops = false; !stops && alpha > 0 && beta > 0 && isfinite(alpha + beta);) {
    TRY(apply(system, v, -alpha, u, spare));
    TRY(normalize(system, height, u, &beta));
    progress.norm = fmax(progress.norm, hypot(alpha, beta));
    TRY(apply_adjoint(system, u, -beta, v, spare));
    TRY(normalize(system, width, (struct stacked){v, NULL}, &alpha));
    struct updates updates = rotate(&q, alpha, beta, &progress.residual);
    combine(system, width, 1, h, updates.h_bar, h_bar);
    combine(system, width, updates.y, h_bar, 1, y);
    combine(system, width, 1, v, updates.h, h);
    progress.gain = fmax(progress.gain, h_norm / q.rho);
    h_norm = hypot(1, updates.h * h_norm);
    progress.normal_residual = fabs(q.zeta_bar);
    TRY(judge(user, progress, &stops));
  }
  return SPARGO_SUCCESS;
}
