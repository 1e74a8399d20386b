/* The scalar recurrences and stopping tests of the Krylov methods. */

/* The stopping test, given |r|^2 at the start or after an iteration. True if the method goes on. */
BODY bool judge(struct krylov_state *state, double square) {
  int64_t iterations = state->iterations += state->started;
  struct trace trace = {square, state->coefficients[ALPHA].re, state->coefficients[BETA].re};
  state->started = true;
  if (square <= state->mark) {
    state->mark = square / 4;
    state->marked_at = iterations;
  }
  if (!is_finite((wide)square))
    state->stop = STOP_NON_FINITE;
  else if (square <= state->target)
    state->stop = STOP_CONVERGED;
  else if (square > 1e24)
    state->stop = STOP_DIVERGENCE;
  else if (iterations >= state->limit)
    state->stop = STOP_LIMIT;
  else if (state->patience && iterations - state->marked_at >= state->patience)
    state->stop = STOP_STAGNATION;
  state->traces[(uint64_t)iterations % TRACES] = trace;
  return !state->stop;
}

BODY double unit_roundoff(void) { return sizeof(scalar) < sizeof(wide) ? 0x1p-24 : 0x1p-53; }

/* Returns the reason to stop if the division breaks down, and then leaves a quotient of zero. */
BODY enum stop safe_quotient(wide above, wide below, wide *quotient) {
  wide exact = above / below;
  *quotient = (wide)0;
  if (!is_finite(above) || !is_finite(below)) return STOP_NON_FINITE;
  if (above == (wide)0 || !is_finite((wide)(scalar)exact)) return STOP_BREAKDOWN;
  *quotient = exact;
  return STOP_NOT_YET;
}

BODY void set_coefficient(struct krylov_state *state, int coefficient, double value) {
  state->coefficients[coefficient] = stored_form((wide)value);
}

BODY void divide_into(struct krylov_state *state, int coefficient, wide above, wide below) {
  wide quotient = (wide)0;
  if (!state->stop) state->stop = safe_quotient(above, below, &quotient);
  state->coefficients[coefficient] = stored_form(quotient);
}

BODY bool signs_differ(double a, double b) { return (a < 0 && b > 0) || (a > 0 && b < 0); }

/* Changes nothing, so that each thread of a map can find alpha for itself. A negative definite
 * matrix suits CG too, so only a change of sign stops it. */
BODY enum stop cg_step_length(const struct krylov_state *state, wide *alpha) {
  double curvature = state->sums[CURVATURE].re;
  bool started = state->started, turned = signs_differ(curvature, state->curvature);
  enum stop stop = safe_quotient(wide_from(state->rho), (wide)curvature, alpha);
  if (turned || !started) *alpha = (wide)0;
  return turned ? STOP_INDEFINITE : started ? stop : STOP_NOT_YET;
}

/* The sums are z . r, r . r and, if flexible, q . z. */
BODY void cg_next_direction(struct krylov_state *state, bool flexible) {
  bool started = state->started;
  wide alpha, rho = flexible ? wide_from(state->sums[0]) : (wide)state->sums[0].re;
  state->stop = cg_step_length(state, &alpha);
  state->coefficients[ALPHA] = stored_form(alpha);
  state->curvature = state->sums[CURVATURE].re;
  if (state->stop || !judge(state, state->sums[1].re)) return;
  if (!flexible && signs_differ(real_part(rho), state->rho.re)) state->stop = STOP_INDEFINITE;
  if (started && flexible)
    state->coefficients[BETA] = stored_form(wide_from(state->sums[2]) / (wide)-state->curvature);
  if (started && !flexible) divide_into(state, BETA, rho, wide_from(state->rho));
  state->rho = stored_form(rho);
}

/* The second sum is r . r. Stopping here saves the last application of the preconditioner. */
BODY void cg_stop_early(struct krylov_state *state) {
  if (state->sums[1].re <= state->target) cg_next_direction(state, false);
}

/* The sums are r . u, r . r and w . u. Drift of the recurrences can change a sign too, which a
 * restart mends, so that is a breakdown. So is a step so good that it leaves of u only the rounding
 * of a single-precision M. */
BODY void pipelined_cg_direction(struct krylov_state *state) {
  bool started = state->started;
  double rho = state->sums[0].re, curvature = state->sums[2].re;
  if (!judge(state, state->sums[1].re)) return;
  if (started) {
    divide_into(state, BETA, (wide)rho, (wide)state->rho.re);
    curvature -= state->coefficients[BETA].re * rho / state->coefficients[ALPHA].re;
  }
  if (signs_differ(rho, state->rho.re) || signs_differ(curvature, state->curvature) ||
      fabs(rho) < 0x1p-32 * fabs(state->rho.re))
    state->stop = STOP_BREAKDOWN;
  divide_into(state, ALPHA, (wide)rho, (wide)curvature);
  state->rho.re = rho;
  state->curvature = curvature;
}

/* The sum is z . A z. */
BODY void minres_lanczos(struct krylov_state *state) {
  struct minres *m = &state->minres;
  m->diagonal = state->sums[0].re;
  set_coefficient(state, ALPHA, m->diagonal / m->norm);
  set_coefficient(state, BETA, m->old_norm > 0 ? m->norm / m->old_norm : 0);
}

/* The sum is v . M v. The coefficients are those of the map minres_update. */
BODY void minres_rotate(struct krylov_state *state) {
  struct minres *m = &state->minres;
  if (!state->started) m->sign = state->sums[0].re < 0 ? -1 : 1;
  double square = m->sign * state->sums[0].re, norm = sqrt(square);
  if (square < 0 || (square == 0 && !state->started)) state->stop = STOP_INDEFINITE;
  if (!is_finite((wide)square)) state->stop = STOP_NON_FINITE;
  m->old_norm = m->norm;
  m->norm = norm;
  set_coefficient(state, INVERSE_NORM, norm > 0 ? m->sign / norm : 0);
  set_coefficient(state, SINE_SQUARED, 1);
  if (!state->started) {
    m->cosine = -1;
    m->side = norm;
    return;
  }
  double lower = m->sine * m->above - m->cosine * m->diagonal, pivot = hypot(lower, norm);
  divide_into(state, INVERSE_PIVOT, (wide)1, (wide)pivot);
  set_coefficient(state, BETA, m->cosine * m->above + m->sine * m->diagonal);
  set_coefficient(state, OMEGA, m->far_above);
  m->far_above = m->sine * norm;
  m->above = -m->cosine * norm;
  m->cosine = lower / pivot;
  m->sine = norm / pivot;
  set_coefficient(state, ALPHA, m->cosine * m->side);
  set_coefficient(state, SINE_SQUARED, m->sine * m->sine);
  m->side *= m->sine;
}

/* An omega of -1 makes BiCGStab's direction that of a step with no smoothing. */
BODY void bicg_step_length(struct krylov_state *state) {
  divide_into(state, ALPHA, wide_from(state->rho), wide_from(state->sums[0]));
  set_coefficient(state, OMEGA, -1);
}

/* The sums are the new rho and r . r. A beta that is only rounding hides a breakdown. */
BODY void bicg_next_direction(struct krylov_state *state, bool smoothed) {
  bool started = state->started;
  wide above = wide_from(state->sums[0]), below = wide_from(state->rho);
  if (!judge(state, state->sums[1].re)) return;
  if (smoothed) {
    above = above * wide_from(state->coefficients[ALPHA]);
    below = below * wide_from(state->coefficients[OMEGA]);
  }
  if (started) divide_into(state, BETA, above, below);
  if (started && !state->stop && magnitude(above) < 128 * unit_roundoff() * magnitude(below))
    state->stop = STOP_BREAKDOWN;
  state->rho = state->sums[0];
}

/* With omega zero the step ends half way, which is right where the residual is already zero. */
BODY void bicgstab_smoothing(struct krylov_state *state) {
  wide omega = wide_from(state->sums[0]) / wide_from(state->sums[1]);
  state->coefficients[OMEGA] = stored_form(is_finite((wide)(scalar)omega) ? omega : (wide)0);
}

/* The minimal-residual polynomial of BiCGStab(l). Column i of the triangle holds r_1 . r_i to r_l .
 * r_i, from i = 0. Solves these normal equations by elimination, leaving out any r_i that depends
 * on those before. The projections get the answer and its negative. */
BODY void bicgstabl_smoothing(struct krylov_state *state, const struct hessenberg *h) {
  int64_t l = h->size;
  spargo_scalar *side = h->triangle, *gram = h->triangle + l;
  for (int64_t k = 0; k < l; k++)
    for (int64_t i = k + 1; i < l && gram[k * l + k].re > 0; i++) {
      wide factor = wide_from(gram[k * l + i]) / (wide)gram[k * l + k].re;
      side[i] = stored_form(wide_from(side[i]) - factor * wide_from(side[k]));
      for (int64_t j = k + 1; j < l; j++)
        gram[j * l + i] =
            stored_form(wide_from(gram[j * l + i]) - factor * wide_from(gram[j * l + k]));
    }
  for (int64_t i = l - 1; i >= 0; i--) {
    wide sum = wide_from(side[i]);
    for (int64_t j = i + 1; j < l; j++)
      sum = sum - wide_from(gram[j * l + i]) * wide_from(h->projections[0][j]);
    sum = gram[i * l + i].re > 0 ? sum / (wide)gram[i * l + i].re : (wide)0;
    h->projections[0][i] = stored_form(sum);
    h->projections[1][i] = stored_form((wide)0 - sum);
  }
  state->coefficients[OMEGA] = h->projections[0][l - 1];
}

BODY double sum_of_squares(const spargo_scalar *numbers, int64_t count) {
  double sum = 0;
  for (int64_t i = 0; i < count; i++) sum += squared(wide_from(numbers[i]));
  return sum;
}

/* A pass of Gram-Schmidt magnifies the basis's loss of orthogonality by at most what it took from w
 * over what it left. GMRES needs only a well-conditioned basis, so a small loss is let be. */
BODY void gmres_count_passes(struct krylov_state *state, const struct hessenberg *h) {
  double taken = sum_of_squares(h->projections[0], state->iterations + 1);
  double loss = (state->loss + unit_roundoff()) * sqrt(taken / state->sums[0].re);
  state->one_pass = loss < 1e-4;
  if (state->one_pass) state->loss = fmax(state->loss, loss);
}

BODY wide gmres_projection(const struct hessenberg *h, bool one_pass, int64_t i) {
  wide first = wide_from(h->projections[0][i]);
  return one_pass ? first : first + wide_from(h->projections[1][i]);
}

/* Applies the Givens rotations to column j of the Hessenberg matrix, and computes the next. Returns
 * the new |r|^2, or -1 if there is no pivot. */
BODY double gmres_add_column(const struct hessenberg *h, bool one_pass, int64_t j, double below) {
  spargo_scalar *column = h->triangle + j * (h->size + 1);
  wide upper = gmres_projection(h, one_pass, 0);
  for (int64_t i = 0; i < j; i++) {
    wide lower = gmres_projection(h, one_pass, i + 1);
    wide cosine = wide_from(h->cosines[i]), sine = wide_from(h->sines[i]);
    column[i] = stored_form(conjugate(cosine) * upper + sine * lower);
    upper = cosine * lower - sine * upper;
  }
  double pivot = hypot(magnitude(upper), below);
  if (pivot == 0) return -1;
  wide cosine = upper / (wide)pivot, sine = (wide)(below / pivot);
  wide side = wide_from(h->right_side[j]);
  column[j] = stored_form((wide)pivot);
  h->cosines[j] = stored_form(cosine);
  h->sines[j] = stored_form(sine);
  h->right_side[j] = stored_form(conjugate(cosine) * side);
  h->right_side[j + 1] = stored_form((wide)0 - sine * side);
  return squared(sine * side);
}

/* The sum is w . w after the first pass, and Pythagoras gives it after the second. If that one took
 * nearly all too, w is only noise and the cycle ends. */
BODY void gmres_rotate(struct krylov_state *state, const struct hessenberg *h) {
  double first = state->sums[0].re, left = first;
  if (state->started && !state->one_pass)
    left -= sum_of_squares(h->projections[1], state->iterations + 1);
  double norm = left < 0 ? 0 : sqrt(left), square = left;
  if (state->started)
    square = gmres_add_column(h, state->one_pass, state->iterations, norm);
  else
    h->right_side[0] = stored_form((wide)norm);
  if (square < 0)
    state->stop = STOP_BREAKDOWN;
  else if (judge(state, square) && (state->iterations == h->size || left < first / 100))
    state->stop = STOP_RESTART;
  state->one_pass = true;
  set_coefficient(state, ALPHA, 1 / norm);
}

/* Back substitution. Leaves the negated solution in the right side, ready to be subtracted. */
BODY void gmres_solve(const struct hessenberg *h, int64_t size) {
  for (int64_t i = size - 1; i >= 0; i--) {
    wide sum = wide_from(h->right_side[i]);
    for (int64_t j = i + 1; j < size; j++)
      sum = sum + wide_from(h->triangle[j * (h->size + 1) + i]) * wide_from(h->right_side[j]);
    h->right_side[i] = stored_form((wide)0 - sum / wide_from(h->triangle[i * (h->size + 2)]));
  }
}

/* GCR's basis is not normalised. The right side holds the squares of its vectors. */
BODY void gcr_project(const struct hessenberg *h, int64_t size) {
  for (int64_t i = 0; i < size; i++)
    h->projections[0][i] = stored_form(wide_from(h->projections[0][i]) / (wide)h->right_side[i].re);
}

/* The sums are q . r and q . q. */
BODY void gcr_step_length(struct krylov_state *state, const struct hessenberg *h) {
  h->right_side[state->iterations] = state->sums[1];
  divide_into(state, ALPHA, wide_from(state->sums[0]), wide_from(state->sums[1]));
}

BODY void chebyshev_direction(struct krylov_state *state, struct interval interval) {
  if (!judge(state, state->sums[1].re)) return;
  double radius = (interval.highest - interval.lowest) / 2, alpha = state->coefficients[ALPHA].re;
  double shift = radius * alpha * radius / (state->iterations == 1 ? 2 : 4);
  set_coefficient(state, BETA, shift * alpha);
  divide_into(state, ALPHA, (wide)1, (wide)(interval.lowest + radius - shift));
}

BODY void decide(const struct decide_arguments *a, int64_t column) {
  struct krylov_state *state = OF_COLUMN(a->state, column);
  const struct hessenberg *h = &a->hessenberg;
  if (state->stop && a->decision != GMRES_SOLVE) return;
  switch (a->decision) {
  case HALT: state->stop = STOP_INTERRUPTED; break;
  case CG_EARLY_STOP: cg_stop_early(state); break;
  case CG_DIRECTION: cg_next_direction(state, false); break;
  case FLEXIBLE_CG_DIRECTION: cg_next_direction(state, true); break;
  case PIPELINED_CG_DIRECTION: pipelined_cg_direction(state); break;
  case MINRES_LANCZOS: minres_lanczos(state); break;
  case MINRES_ROTATE: minres_rotate(state); break;
  case MINRES_JUDGE:
    if (judge(state, state->sums[0].re) && state->minres.norm == 0) state->stop = STOP_BREAKDOWN;
    break;
  case BICG_STEP_LENGTH: bicg_step_length(state); break;
  case BICG_DIRECTION: bicg_next_direction(state, false); break;
  case BICGSTAB_SMOOTHING: bicgstab_smoothing(state); break;
  case BICGSTAB_DIRECTION: bicg_next_direction(state, true); break;
  case BICGSTABL_SMOOTHING: bicgstabl_smoothing(state, h); break;
  case GMRES_COUNT_PASSES: gmres_count_passes(state, h); break;
  case GMRES_ROTATE: gmres_rotate(state, h); break;
  case GMRES_SOLVE: gmres_solve(h, state->iterations); break;
  case GCR_PROJECT: gcr_project(h, state->iterations); break;
  case GCR_STEP_LENGTH: gcr_step_length(state, h); break;
  case GCR_JUDGE:
    if (judge(state, state->sums[1].re) && state->iterations == h->size) state->stop = STOP_RESTART;
    break;
  case CHEBYSHEV_DIRECTION: chebyshev_direction(state, a->interval); break;
  }
}
