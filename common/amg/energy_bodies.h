/* The body that lowers a prolongator's energy. `most` is a constant at each call, so that the small
 * arrays stay in registers. */

/* Returns the column's weight. That of a single vector measures the energy as if the vector were
 * ones, so that a light aggregate does not bend the columns of its heavy neighbours. */
BODY double load_constraints(const struct lower_energy_arguments *a, int remote, int64_t entry,
                             int most, wide *b) {
  int64_t column = a->prolongator[remote].indices[entry] + remote * a->prolongator[0].columns;
  const wide *values = (const wide *)a->coarse.values + column * a->coarse.count;
  UNROLLED for (int i = 0; i < most; i++) b[i] = i < a->coarse.count ? values[i] : (wide)0;
  return most == 1 && b[0] != (wide)0 ? 1 / squared(b[0]) : 1;
}

/* Solves y H = y in place, for a Hermitian H of which the upper triangle is given. An unknown whose
 * row depends on those before it is 0. */
BODY void solve_gram(int most, wide h[][MOST_CONSTRAINTS], wide *y) {
  double sizes[MOST_CONSTRAINTS], inverses[MOST_CONSTRAINTS];
  UNROLLED for (int i = 0; i < most; i++) sizes[i] = real_part(h[i][i]);
  UNROLLED for (int i = 0; i < most; i++) {
    inverses[i] = real_part(h[i][i]) > 1e-11 * sizes[i] ? 1 / real_part(h[i][i]) : 0;
    UNROLLED for (int j = i + 1; j < most; j++) {
      wide factor = times_real(inverses[i], h[i][j]);
      y[j] = y[j] - y[i] * factor;
      UNROLLED for (int k = j; k < most; k++) h[j][k] = h[j][k] - conjugate(factor) * h[i][k];
    }
  }
  UNROLLED for (int i = most - 1; i >= 0; i--) {
    UNROLLED for (int j = i + 1; j < most; j++) y[i] = y[i] - y[j] * conjugate(h[i][j]);
    y[i] = times_real(inverses[i], y[i]);
  }
}

BODY void lower_row_energy(const struct lower_energy_arguments *a, int64_t row, int most) {
  wide gram[MOST_CONSTRAINTS][MOST_CONSTRAINTS], y[MOST_CONSTRAINTS], b[MOST_CONSTRAINTS];
  UNROLLED for (int i = 0; i < most; i++) {
    y[i] = 0;
    UNROLLED for (int j = i; j < most; j++) gram[i][j] = 0;
  }
  int64_t k, end;
  for (int remote = 0; remote < 2; remote++)
    for (find_row(&a->prolongator[remote], row, &k, &end); k < end; k++) {
      double weight = load_constraints(a, remote, k, most, b);
      UNROLLED for (int i = 0; i < most; i++) {
        y[i] = y[i] + (wide)((const scalar *)a->gradient[remote])[k] * b[i];
        UNROLLED for (int j = i; j < most; j++) gram[i][j] =
            gram[i][j] + times_real(weight, conjugate(b[i]) * b[j]);
      }
    }
  solve_gram(most, gram, y);
  for (int remote = 0; remote < 2; remote++)
    for (find_row(&a->prolongator[remote], row, &k, &end); k < end; k++) {
      double weight = load_constraints(a, remote, k, most, b);
      wide change = (wide)((const scalar *)a->gradient[remote])[k];
      UNROLLED for (int i = 0; i < most; i++) change =
          change - times_real(weight, y[i] * conjugate(b[i]));
      scalar *value = (scalar *)a->prolongator[remote].values + k;
      *value = (scalar)((wide)*value - times_real(a->step, change));
    }
}

/* A kernel of its own needs far fewer registers. */
BODY void lower_scalar_energy(const struct lower_energy_arguments *a, int64_t row) {
  lower_row_energy(a, row, 1);
}

BODY void lower_energy(const struct lower_energy_arguments *a, int64_t row) {
  if (a->coarse.count <= 3)
    lower_row_energy(a, row, 3);
  else
    lower_row_energy(a, row, MOST_CONSTRAINTS);
}
