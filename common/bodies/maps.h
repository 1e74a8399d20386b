/* `v` holds one entry of each vector, and `c` the coefficients. A body sets `s` to its terms of the
 * sums. In the Krylov maps, d is a diagonal preconditioner, or ones. */
#define MAP_BODY(name)                                                                             \
  BODY void map_##name(__attribute__((unused)) scalar *v, __attribute__((unused)) const wide *c,   \
                       __attribute__((unused)) wide *s)

MAP_BODY(fill) { v[0] = (scalar)c[0]; }

/* In double precision, since the factor may be outside the range of single. */
MAP_BODY(scale) { v[0] = (scalar)(c[0] * (wide)v[1]); }

MAP_BODY(axpby) { v[0] = (scalar)c[0] * v[1] + (scalar)c[1] * v[0]; }

MAP_BODY(multiply) { v[0] = v[1] * v[2]; }

MAP_BODY(divide) { v[0] = v[1] / v[2]; }

MAP_BODY(absolute) { v[0] = (scalar)(wide)magnitude((wide)v[1]); }

/* The largest of c v, for real numbers. A zero counts as -0, since +0 is no number. */
MAP_BODY(extreme) {
  double number = real_part(c[0]) * real_part((wide)v[0]);
  s[0] = (wide)(number == 0 ? -0.0 : number);
}

MAP_BODY(dot) { s[0] = inner(v[0], v[1]); }

MAP_BODY(norm_maximum) { s[0] = (wide)magnitude((wide)v[0]); }

MAP_BODY(norm_1) { s[0] = (wide)magnitude((wide)v[0]); }

BODY void sort_square(wide number, wide *s) {
  double size = fabs(real_part(number)) + fabs(imaginary_part(number));
  bool tiny = size<1 / NORM_HUGE, huge = size> NORM_HUGE;
  double factor = tiny ? NORM_SCALE : huge ? 1 / NORM_SCALE : 1;
  double re = factor * real_part(number), im = factor * imaginary_part(number);
  double square = is_complex() ? re * re + im * im : re * re;
  s[0] = (wide)(tiny ? square : 0);
  s[1] = (wide)(tiny || huge ? 0 : square);
  s[2] = (wide)(huge ? square : 0);
}

MAP_BODY(norm_2) { sort_square((wide)v[0], s); }

/* Of v0 / v1, leaving out the entries where v1 is zero. */
MAP_BODY(norm_2_divided) { sort_square(v[1] != (scalar)0 ? (wide)v[0] / (wide)v[1] : (wide)0, s); }

BODY wide size_ratio(scalar above, scalar below) {
  return (wide)(below != (scalar)0 ? magnitude((wide)above) / magnitude((wide)below) : 0);
}

MAP_BODY(largest_ratios) {
  UNROLLED for (int k = 0; k < 2; k++) {
    s[PEAK_FIRST + k] = (wide)magnitude((wide)v[k]);
    s[PEAK_SCALED_FIRST + k] = size_ratio(v[k], v[2]);
  }
}

/* (x, e): x += c e, where c may be outside the range of single precision. */
MAP_BODY(correct) { v[0] = (scalar)((wide)v[0] + c[0] * (wide)v[1]); }

/* (x, low, e): x + low += c e, where low keeps what rounding takes from x (Knuth's TwoSum). */
MAP_BODY(correct_two_words) {
  scalar change = (scalar)((wide)v[1] + c[0] * (wide)v[2]), sum = v[0] + change, added = sum - v[0];
  v[1] = (v[0] - (sum - added)) + (change - added);
  v[0] = sum;
}

/* (p, z, d): p = d z + beta p */
MAP_BODY(direction) { v[0] = v[2] * v[1] + (scalar)c[BETA] * v[0]; }

/* (x, r, p, q, shadow): x += alpha p, r -= alpha q, with shadow . r and r . r */
MAP_BODY(advance) {
  v[0] = v[0] + (scalar)c[ALPHA] * v[2];
  v[1] = v[1] - (scalar)c[ALPHA] * v[3];
  s[0] = inner(v[4], v[1]);
  s[1] = inner(v[1], v[1]);
}

/* (r, q, d): r -= alpha q, with r . d r and r . r */
MAP_BODY(cg_residual) {
  v[0] = v[0] - (scalar)c[ALPHA] * v[1];
  s[0] = conjugate((wide)v[0]) * ((wide)v[2] * (wide)v[0]);
  s[1] = inner(v[0], v[0]);
}

/* (x, p, z, d): x += alpha p, p = d z + beta p */
MAP_BODY(cg_direction) {
  v[0] = v[0] + (scalar)c[ALPHA] * v[1];
  v[1] = v[3] * v[2] + (scalar)c[BETA] * v[1];
}

/* (r, z, q): z . r, r . r and q . z */
MAP_BODY(flexible_cg_dots) {
  s[0] = inner(v[1], v[0]);
  s[1] = inner(v[0], v[0]);
  s[2] = inner(v[2], v[1]);
}

/* (x, r, p, s, u, w): p = u + beta p, s = w + beta s, x += alpha p, r -= alpha s */
MAP_BODY(pipelined_cg_solution) {
  v[2] = v[4] + (scalar)c[BETA] * v[2];
  v[3] = v[5] + (scalar)c[BETA] * v[3];
  v[0] = v[0] + (scalar)c[ALPHA] * v[2];
  v[1] = v[1] - (scalar)c[ALPHA] * v[3];
}

/* (u, w, q, z, m, n, r): q = m + beta q, z = n + beta z, u -= alpha q, w -= alpha z, with r . u,
 * r . r and w . u */
MAP_BODY(pipelined_cg_images) {
  UNROLLED for (int k = 0; k < 2; k++) {
    v[2 + k] = v[4 + k] + (scalar)c[BETA] * v[2 + k];
    v[k] = v[k] - (scalar)c[ALPHA] * v[2 + k];
  }
  s[0] = inner(v[6], v[0]);
  s[1] = inner(v[6], v[6]);
  s[2] = inner(v[1], v[0]);
}

/* (v', t, v, d): v' = t - alpha v - beta v', with v' . d v' */
MAP_BODY(minres_lanczos) {
  v[0] = v[1] - (scalar)c[ALPHA] * v[2] - (scalar)c[BETA] * v[0];
  s[0] = conjugate((wide)v[0]) * ((wide)v[3] * (wide)v[0]);
}

/* (x, r, z, w', w, v', y, d), with r . r */
MAP_BODY(minres_update) {
  v[3] = (scalar)c[INVERSE_PIVOT] * (v[2] - (scalar)c[BETA] * v[4] - (scalar)c[OMEGA] * v[3]);
  v[0] = v[0] + (scalar)c[ALPHA] * v[3];
  v[1] = (scalar)c[SINE_SQUARED] * v[1] - (scalar)(c[ALPHA] * c[INVERSE_PIVOT]) * v[5];
  v[2] = (scalar)c[INVERSE_NORM] * (v[7] * v[6]);
  s[0] = inner(v[1], v[1]);
}

/* (x, r, r~, p, q, q~, d): x += alpha p, r -= alpha q and its shadow, with r~ . d r and r . r */
MAP_BODY(bicg_residuals) {
  v[0] = v[0] + (scalar)c[ALPHA] * v[3];
  v[1] = v[1] - (scalar)c[ALPHA] * v[4];
  v[2] = v[2] - (scalar)conjugate(c[ALPHA]) * v[5];
  s[0] = conjugate((wide)v[2]) * ((wide)v[6] * (wide)v[1]);
  s[1] = inner(v[1], v[1]);
}

/* (p, p~, z, z~, d): p = d z + beta p, and its shadow */
MAP_BODY(bicg_directions) {
  v[0] = v[4] * v[2] + (scalar)c[BETA] * v[0];
  v[1] = conjugate(v[4]) * v[3] + (scalar)conjugate(c[BETA]) * v[1];
}

/* (u, p, y, r, q, d): u = r + beta q, p = u + beta (q + beta p), y = d p */
MAP_BODY(cgs_direction) {
  v[0] = v[3] + (scalar)c[BETA] * v[4];
  v[1] = v[0] + (scalar)c[BETA] * (v[4] + (scalar)c[BETA] * v[1]);
  v[2] = v[5] * v[1];
}

/* (u, q, y, v, d): q = u - alpha v, u += q, y = d u */
MAP_BODY(cgs_half_step) {
  v[1] = v[0] - (scalar)c[ALPHA] * v[3];
  v[0] = v[0] + v[1];
  v[2] = v[4] * v[0];
}

/* (p, y, r, v, d): p = r + beta (p - omega v), y = d p */
MAP_BODY(bicgstab_direction) {
  v[0] = v[2] + (scalar)c[BETA] * (v[0] - (scalar)c[OMEGA] * v[3]);
  v[1] = v[4] * v[0];
}

/* (r, z, v, d): r -= alpha v, z = d r */
MAP_BODY(bicgstab_half_step) {
  v[0] = v[0] - (scalar)c[ALPHA] * v[2];
  v[1] = v[3] * v[0];
}

/* (t, r): t . r and t . t */
MAP_BODY(dot_and_square) {
  s[0] = inner(v[0], v[1]);
  s[1] = inner(v[0], v[0]);
}

/* (x, r, y, z, t, shadow): x += alpha y + omega z, r -= omega t, with shadow . r and r . r */
MAP_BODY(bicgstab_update) {
  v[0] = v[0] + (scalar)c[ALPHA] * v[2] + (scalar)c[OMEGA] * v[3];
  v[1] = v[1] - (scalar)c[OMEGA] * v[4];
  s[0] = inner(v[5], v[1]);
  s[1] = inner(v[1], v[1]);
}

/* (w, v...): each v . w */
MAP_BODY(group_dots) { UNROLLED for (int k = 0; k < MAP_GROUP; k++) s[k] = inner(v[1 + k], v[0]); }

/* (w, v...): w -= the sum of c v, with w . w */
MAP_BODY(group_subtract) {
  UNROLLED for (int k = 0; k < MAP_GROUP; k++) v[0] = v[0] - (scalar)c[k] * v[1 + k];
  s[0] = inner(v[0], v[0]);
}

/* (v, z, d): v *= c, z = d v */
MAP_BODY(normalize) {
  v[0] = (scalar)(c[0] * (wide)v[0]);
  v[1] = v[2] * v[0];
}

#undef MAP_BODY

/* Gives every thread the coefficients. `name` is a constant, so only one map pays for CG's. */
BODY void map_begin(enum map_name name, const struct map_arguments *a, wide *c) {
  UNROLLED for (int k = 0; k < MAP_GROUP; k++) {
    c[k] = k < 2 ? wide_from(a->constants[k % 2]) : (wide)0;
    if (k < a->coefficient_count) c[k] = wide_from(a->coefficients[k]);
  }
  if (name == MAP_cg_residual) cg_step_length(a->state, &c[ALPHA]);
}

/* Runs on one thread, once the sums are stored and no other reads the state. */
BODY void map_end(enum map_name name, const struct map_arguments *a) {
  if (name != MAP_cg_residual) return;
  /* Stopping here spares the last application of the preconditioner. */
  if (a->decides || (a->may_converge && a->state->sums[1].re <= a->state->target))
    cg_next_direction(a->state, false);
}
