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

/* e = x + c e. The sum is zero if that is finite. */
MAP_BODY(correct) {
  v[0] = (scalar)((wide)v[1] + c[0] * (wide)v[0]);
  s[0] = (wide)(v[0] - v[0]);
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
MAP_BODY(bicgstab_dots) {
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

BODY void load_coefficients(const struct map_arguments *a, wide *c) {
  UNROLLED for (int k = 0; k < MAP_GROUP; k++) {
    c[k] = k < 2 ? wide_from(a->constants[k % 2]) : (wide)0;
    if (k < a->coefficient_count) c[k] = wide_from(a->coefficients[k]);
  }
}
