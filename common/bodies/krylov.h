/* Ends an iteration, or starts a round, whose residual has this square. True if the round goes on.
 */
BODY bool judge(struct krylov_state *state, bool starting, double square) {
  state->iterations += !starting;
  if (!is_finite((wide)square))
    state->stop = STOP_NON_FINITE;
  else if (square <= state->target)
    state->stop = STOP_CONVERGED;
  else if (square > 1e24)
    state->stop = STOP_DIVERGENCE;
  else if (state->iterations >= state->limit)
    state->stop = STOP_LIMIT;
  return !state->stop;
}

/* Sets a coefficient to a quotient, or stops the round and sets it to zero. */
BODY void divide_into(struct krylov_state *state, int coefficient, wide above, wide below) {
  wide quotient = above / below;
  if (!is_finite(above) || !is_finite(below))
    state->stop = STOP_NON_FINITE;
  else if (above == (wide)0 || !is_finite((wide)(scalar)quotient))
    state->stop = STOP_BREAKDOWN;
  state->coefficients[coefficient] = stored_form(state->stop ? (wide)0 : quotient);
}

BODY bool signs_differ(double a, double b) { return (a < 0 && b > 0) || (a > 0 && b < 0); }

/* A negative definite matrix suits CG too, so only a change of sign stops it. */
BODY void cg_step_length(struct krylov_state *state) {
  double curvature = state->sums[0].re;
  if (signs_differ(curvature, state->curvature)) state->stop = STOP_INDEFINITE;
  state->curvature = curvature;
  divide_into(state, ALPHA, (wide)state->rho.re, (wide)curvature);
}

BODY void cg_next_direction(struct krylov_state *state, bool starting) {
  double rho = state->sums[0].re;
  if (!judge(state, starting, state->sums[1].re)) return;
  if (signs_differ(rho, state->rho.re)) state->stop = STOP_INDEFINITE;
  if (!starting) divide_into(state, BETA, (wide)rho, (wide)state->rho.re);
  state->rho.re = rho;
}

/* With omega zero the step ends half way, which is right where the residual is already zero. */
BODY void bicgstab_smoothing(struct krylov_state *state) {
  wide omega = wide_from(state->sums[0]) / wide_from(state->sums[1]);
  state->coefficients[OMEGA] = stored_form(is_finite((wide)(scalar)omega) ? omega : (wide)0);
}

BODY void bicgstab_next_direction(struct krylov_state *state, bool starting) {
  if (!judge(state, starting, state->sums[1].re)) return;
  if (!starting)
    divide_into(state, BETA, wide_from(state->sums[0]) * wide_from(state->coefficients[ALPHA]),
                wide_from(state->rho) * wide_from(state->coefficients[OMEGA]));
  state->rho = state->sums[0];
}

/* Adds a column to the triangle. Returns the new residual's square, or -1 if there is no pivot. */
BODY double gmres_add_column(const struct hessenberg *h, int64_t j, double below) {
  spargo_scalar *column = h->triangle + j * (h->size + 1);
  wide upper = wide_from(h->projections[0][0]) + wide_from(h->projections[1][0]);
  for (int64_t i = 0; i < j; i++) {
    wide lower = wide_from(h->projections[0][i + 1]) + wide_from(h->projections[1][i + 1]);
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

BODY void gmres_rotate(struct krylov_state *state, const struct hessenberg *h, bool starting) {
  double square = state->sums[0].re, norm = sqrt(square);
  if (starting)
    h->right_side[0] = stored_form((wide)norm);
  else
    square = gmres_add_column(h, state->iterations, norm);
  if (square < 0)
    state->stop = STOP_BREAKDOWN;
  else if (judge(state, starting, square) && state->iterations == h->size)
    state->stop = STOP_RESTART;
  state->coefficients[0] = stored_form((wide)(1 / norm));
}

/* Leaves the negated solution in the right side, ready to be subtracted. */
BODY void gmres_solve(const struct hessenberg *h, int64_t size) {
  for (int64_t i = size - 1; i >= 0; i--) {
    wide sum = wide_from(h->right_side[i]);
    for (int64_t j = i + 1; j < size; j++)
      sum = sum + wide_from(h->triangle[j * (h->size + 1) + i]) * wide_from(h->right_side[j]);
    h->right_side[i] = stored_form((wide)0 - sum / wide_from(h->triangle[i * (h->size + 2)]));
  }
}

BODY void decide(const struct decide_arguments *a, __attribute__((unused)) int64_t i) {
  struct krylov_state *state = a->state;
  if (a->decision == GMRES_SOLVE) gmres_solve(&a->hessenberg, state->iterations);
  if (state->stop) return;
  if (a->decision == CG_STEP_LENGTH) cg_step_length(state);
  if (a->decision == CG_DIRECTION) cg_next_direction(state, a->starting);
  if (a->decision == BICGSTAB_STEP_LENGTH)
    divide_into(state, ALPHA, wide_from(state->rho), wide_from(state->sums[0]));
  if (a->decision == BICGSTAB_SMOOTHING) bicgstab_smoothing(state);
  if (a->decision == BICGSTAB_DIRECTION) bicgstab_next_direction(state, a->starting);
  if (a->decision == GMRES_ROTATE) gmres_rotate(state, &a->hessenberg, a->starting);
}
