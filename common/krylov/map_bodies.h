/* The bodies of common/krylov/maps.h. */

MAP_BODY(direction) { v->p = v->d * v->z + (scalar)c[BETA] * v->p; }

MAP_BODY(advance) {
  v->x = v->x + (scalar)c[ALPHA] * v->p;
  v->r = v->r - (scalar)c[ALPHA] * v->q;
  s[0] = inner(v->shadow, v->r);
  s[1] = inner(v->r, v->r);
}

MAP_BODY(cg_residual) {
  v->r = v->r - (scalar)c[ALPHA] * v->q;
  s[0] = conjugate((wide)v->r) * ((wide)v->d * (wide)v->r);
  s[1] = inner(v->r, v->r);
}

/* Each thread computes alpha for itself, which saves the launch of a scalar kernel. */
BODY void cg_residual_before(const struct map_arguments *a, int column, wide *c) {
  cg_step_length(OF_COLUMN(a->state, column), &c[ALPHA]);
}

BODY void cg_residual_after(const struct map_arguments *a, int column) {
  struct krylov_state *state = OF_COLUMN(a->state, column);
  if (a->decides)
    cg_next_direction(state, false);
  else if (a->may_converge)
    cg_stop_early(state);
}

MAP_BODY(cg_direction) {
  v->x = v->x + (scalar)c[ALPHA] * v->p;
  v->p = v->d * v->z + (scalar)c[BETA] * v->p;
}

MAP_BODY(flexible_cg_dots) {
  s[0] = inner(v->z, v->r);
  s[1] = inner(v->r, v->r);
  s[2] = inner(v->q, v->z);
}

MAP_BODY(pipelined_cg_solution) {
  v->p = v->u + (scalar)c[BETA] * v->p;
  v->s = v->w + (scalar)c[BETA] * v->s;
  v->x = v->x + (scalar)c[ALPHA] * v->p;
  v->r = v->r - (scalar)c[ALPHA] * v->s;
}

MAP_BODY(pipelined_cg_images) {
  v->q = v->m + (scalar)c[BETA] * v->q;
  v->u = v->u - (scalar)c[ALPHA] * v->q;
  v->z = v->n + (scalar)c[BETA] * v->z;
  v->w = v->w - (scalar)c[ALPHA] * v->z;
  s[0] = inner(v->r, v->u);
  s[1] = inner(v->r, v->r);
  s[2] = inner(v->w, v->u);
}

MAP_BODY(minres_lanczos) {
  v->next = v->t - (scalar)c[ALPHA] * v->v - (scalar)c[BETA] * v->next;
  s[0] = conjugate((wide)v->next) * ((wide)v->d * (wide)v->next);
}

MAP_BODY(minres_update) {
  v->w = (scalar)c[INVERSE_PIVOT] * (v->z - (scalar)c[BETA] * v->last_w - (scalar)c[OMEGA] * v->w);
  v->x = v->x + (scalar)c[ALPHA] * v->w;
  v->r = (scalar)c[SINE_SQUARED] * v->r - (scalar)(c[ALPHA] * c[INVERSE_PIVOT]) * v->next;
  v->z = (scalar)c[INVERSE_NORM] * (v->d * v->y);
  s[0] = inner(v->r, v->r);
}

MAP_BODY(bicg_residuals) {
  v->x = v->x + (scalar)c[ALPHA] * v->p;
  v->r = v->r - (scalar)c[ALPHA] * v->q;
  v->shadow_r = v->shadow_r - (scalar)conjugate(c[ALPHA]) * v->shadow_q;
  s[0] = conjugate((wide)v->shadow_r) * ((wide)v->d * (wide)v->r);
  s[1] = inner(v->r, v->r);
}

MAP_BODY(bicg_directions) {
  v->p = v->d * v->z + (scalar)c[BETA] * v->p;
  v->shadow_p = conjugate(v->d) * v->shadow_z + (scalar)conjugate(c[BETA]) * v->shadow_p;
}

MAP_BODY(cgs_direction) {
  v->u = v->r + (scalar)c[BETA] * v->q;
  v->p = v->u + (scalar)c[BETA] * (v->q + (scalar)c[BETA] * v->p);
  v->y = v->d * v->p;
}

MAP_BODY(cgs_half_step) {
  v->q = v->u - (scalar)c[ALPHA] * v->v;
  v->u = v->u + v->q;
  v->y = v->d * v->u;
}

MAP_BODY(bicgstab_direction) {
  v->p = v->r + (scalar)c[BETA] * (v->p - (scalar)c[OMEGA] * v->v);
  v->y = v->d * v->p;
}

MAP_BODY(bicgstab_half_step) {
  v->r = v->r - (scalar)c[ALPHA] * v->v;
  v->z = v->d * v->r;
}

MAP_BODY(bicgstab_update) {
  v->x = v->x + (scalar)c[ALPHA] * v->y + (scalar)c[OMEGA] * v->z;
  v->r = v->r - (scalar)c[OMEGA] * v->t;
  s[0] = inner(v->shadow, v->r);
  s[1] = inner(v->r, v->r);
}
