/* The bodies of common/vector/kernels.h. */

MAP_BODY(fill) { v->x = (scalar)c[0]; }

/* In double precision, since the factor may be outside the range of single. */
MAP_BODY(scale) { v->y = (scalar)(c[0] * (wide)v->x); }

MAP_BODY(axpby) { v->y = (scalar)c[0] * v->x + (scalar)c[1] * v->y; }

MAP_BODY(multiply) { v->z = v->x * v->y; }

MAP_BODY(multiply_conjugate) { v->z = v->x * (scalar)conjugate((wide)v->y); }

MAP_BODY(divide) { v->z = v->x / v->y; }

MAP_BODY(absolute) { v->y = (scalar)(wide)magnitude((wide)v->x); }

/* A zero counts as -0, since KEEP_LARGEST takes +0 for no number at all. */
MAP_BODY(extreme) {
  double number = real_part(c[0]) * real_part((wide)v->x);
  s[0] = (wide)(number == 0 ? -0.0 : number);
}

MAP_BODY(dot) { s[0] = inner(v->x, v->y); }

MAP_BODY(dot_and_square) {
  s[0] = inner(v->x, v->y);
  s[1] = inner(v->x, v->x);
}

MAP_BODY(norm_maximum) { s[0] = (wide)magnitude((wide)v->x); }

MAP_BODY(norm_1) { s[0] = (wide)magnitude((wide)v->x); }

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

MAP_BODY(norm_2) { sort_square((wide)v->x, s); }

MAP_BODY(norm_2_divided) {
  sort_square(v->divisor != (scalar)0 ? (wide)v->x / (wide)v->divisor : (wide)0, s);
}

BODY wide size_ratio(scalar above, scalar below) {
  return (wide)(below != (scalar)0 ? magnitude((wide)above) / magnitude((wide)below) : 0);
}

MAP_BODY(largest_ratios) {
  UNROLLED for (int k = 0; k < 2; k++) {
    s[PEAK_FIRST + k] = (wide)magnitude((wide)(k ? v->second : v->first));
    s[PEAK_SCALED_FIRST + k] = size_ratio(k ? v->second : v->first, v->size);
  }
}

/* In double precision, since the factor may be outside the range of single. */
MAP_BODY(correct) { v->x = (scalar)((wide)v->x + c[0] * (wide)v->e); }

/* Knuth's TwoSum. */
MAP_BODY(correct_two_words) {
  scalar change = (scalar)((wide)v->low + c[0] * (wide)v->e), sum = v->x + change,
         added = sum - v->x;
  v->low = (v->x - (sum - added)) + (change - added);
  v->x = sum;
}

MAP_BODY(normalize) {
  v->v = (scalar)(c[0] * (wide)v->v);
  v->z = v->d * v->v;
}

MAP_BODY(group_dots) {
  UNROLLED for (int k = 0; k < MAP_GROUP; k++) s[k] = inner(v->basis[k], v->w);
}

MAP_BODY(group_subtract) {
  UNROLLED for (int k = 0; k < MAP_GROUP; k++) v->w = v->w - (scalar)c[k] * v->basis[k];
  s[0] = inner(v->w, v->w);
}

BODY void scramble(const struct scramble_arguments *a, int64_t i) {
  uint64_t bits = mix(mix((uint64_t)a->seed + 1) + (uint64_t)i);
  ((scalar *)a->vector)[i] = (scalar)(wide)((double)(bits >> 11) * 0x1p-52 - 1);
}
