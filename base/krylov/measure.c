/* The measurements that the stopping rule rests on. They borrow the method's vectors. */
#include "base/krylov/driver.h"

#include "base/krylov/null_space.h"
#include "base/matrix/accuracy.h"

#include <math.h>

enum { SPARE = COMMON_VECTORS };
enum { MOST_MEASURED = 3 };

/* A vector, and where its norms go. Without `scaled`, only the plain one is found. */
struct measured {
  const void *vector;
  double *plain, *scaled;
};
#define BOTH_NORMS(vector, norms) ((struct measured){vector, (norms) + PLAIN, (norms) + SCALED})

/* In one reduction. */
static spargo_status find_norms(const struct iterate *iterate, int count,
                                const struct measured *list) {
  struct krylov *krylov = iterate->krylov;
  spargo_scalar *sums = sums_on_host(context_of(krylov)), *next = sums;
  const spargo_scalar *plain[MOST_MEASURED], *scaled[MOST_MEASURED];
  for (int i = 0; i < count; i++) {
    void *vector = (void *)list[i].vector;
    KRYLOV_MAP(krylov, norm_2, .vectors = {vector}, .sums = next, .sum_count = NORM_2_SUMS);
    plain[i] = scaled[i] = next;
    next += NORM_2_SUMS;
    if (!list[i].scaled || !iterate->row_sizes) continue;
    KRYLOV_MAP(krylov, norm_2_divided, .vectors = {vector, (void *)iterate->row_sizes},
               .sums = next, .sum_count = NORM_2_SUMS);
    scaled[i] = next;
    next += NORM_2_SUMS;
  }
  TRY(sums_collect(context_of(krylov), (int)(next - sums), ADD));
  for (int i = 0; i < count; i++) {
    *list[i].plain = norm_from_sums(plain[i]);
    if (list[i].scaled) *list[i].scaled = norm_from_sums(scaled[i]);
  }
  return SPARGO_SUCCESS;
}

static double ratio(double above, double below) { return above == 0 ? 0 : above / below; }

static void make_relative(const struct iterate *iterate, double factor, double *norms) {
  for (int norm = 0; norm < NORMS; norm++)
    norms[norm] = ratio(factor * norms[norm], iterate->b_norms[norm]);
}

/* By a power of two, which is exact and keeps every square in range. */
static void scale_down(struct krylov *krylov, int exponent, const void *source, void *target) {
  KRYLOV_MAP(krylov, scale, .vectors = {target, (void *)source},
             .constants = {{ldexp(1, -exponent), 0}});
}

spargo_status measure_start(struct iterate *iterate, bool has_guess) {
  struct measured list[] = {BOTH_NORMS(iterate->b, iterate->b_norms),
                            {iterate->x, &iterate->x_norm, NULL}};
  return find_norms(iterate, 1 + has_guess, list);
}

/* r = b - A x, in the matrix's precision. r may be b if A is a matrix. */
static spargo_status subtract_product(struct krylov *krylov, const void *b, const void *x,
                                      void *r) {
  if (krylov->system->matrix)
    return matrix_product(
        krylov->system->matrix,
        (struct product){.x = x, .y = r, .z = b, .alpha = {-1, 0}, .beta = {1, 0}, .columns = 1});
  TRY(krylov_multiply(krylov, x, r, NULL));
  KRYLOV_MAP(krylov, axpby, .vectors = {r, (void *)b}, .constants = {{1, 0}, {-1, 0}});
  return SPARGO_SUCCESS;
}

/* An operator shows no entries. But random factors on x end the cancellation in its product, which
 * then has about a third of the norm of |A| |x|. */
static spargo_status probe_magnitudes(struct krylov *krylov, void *x, void *magnitudes) {
  spargo_context *context = context_of(krylov);
  void *probe = krylov->vectors[SPARE];
  LAUNCH(context, scramble, .type = krylov->type, .count = krylov->count, .vector = probe,
         .seed = context->rank);
  KRYLOV_MAP(krylov, multiply, .vectors = {probe, probe, x});
  TRY(krylov_multiply(krylov, probe, magnitudes, NULL));
  KRYLOV_MAP(krylov, absolute, .vectors = {magnitudes, magnitudes});
  KRYLOV_MAP(krylov, scale, .vectors = {magnitudes, magnitudes}, .constants = {{3, 0}});
  return SPARGO_SUCCESS;
}

/* A few rows whose floor is near b's size show in the maximum norm alone. */
static spargo_status measure_peaks(struct iterate *iterate) {
  struct krylov *krylov = iterate->krylov;
  spargo_scalar *largest = sums_on_host(context_of(krylov));
  double epsilon = type_epsilon(krylov->type);
  KRYLOV_MAP(
      krylov, largest_ratios,
      .vectors = {krylov->vectors[CORRECTION], (void *)iterate->b, (void *)iterate->row_sizes},
      .sums = largest, .sum_count = PEAK_RATIOS);
  TRY(sums_collect(context_of(krylov), PEAK_RATIOS, KEEP_LARGEST));
  iterate->accuracy.peak_floor =
      epsilon *
      fmin(fmax(largest[PEAK_FIRST].re, 0) / largest[PEAK_SECOND].re,
           fmax(largest[PEAK_SCALED_FIRST].re, 0) / fmax(largest[PEAK_SCALED_SECOND].re, 0));
  return SPARGO_SUCCESS;
}

static spargo_status measure_x(struct iterate *iterate) {
  const double far_below_1 = 1e-6;
  struct krylov *krylov = iterate->krylov;
  struct accuracy *accuracy = &iterate->accuracy;
  spargo_matrix *matrix = krylov->system->matrix;
  void *r = krylov->vectors[RESIDUAL], *magnitudes = krylov->vectors[CORRECTION];
  if (matrix && iterate->has_floors) {
    TRY(matrix_residual(matrix, iterate->b, iterate->x, r, magnitudes));
  } else {
    TRY(subtract_product(krylov, iterate->b, iterate->x, r));
    if (iterate->has_floors) TRY(probe_magnitudes(krylov, iterate->x, magnitudes));
  }
  struct measured list[] = {BOTH_NORMS(r, accuracy->residual),
                            BOTH_NORMS(magnitudes, accuracy->floor),
                            {iterate->x, &iterate->x_norm, NULL}};
  TRY(find_norms(iterate, iterate->has_floors ? LENGTH_OF(list) : 1, list));
  make_relative(iterate, 1, accuracy->residual);
  make_relative(iterate, type_epsilon(krylov->type), accuracy->floor);
  if (!isfinite(iterate->x_norm)) accuracy->residual[PLAIN] = accuracy->residual[SCALED] = NAN;
  if (fmin(accuracy->floor[PLAIN], accuracy->floor[SCALED]) > far_below_1)
    TRY(measure_peaks(iterate));
  return SPARGO_SUCCESS;
}

spargo_status measure_residual(struct iterate *iterate, bool x_is_zero) {
  struct krylov *krylov = iterate->krylov;
  struct accuracy *accuracy = &iterate->accuracy;
  void *r = krylov->vectors[RESIDUAL];
  *accuracy = (struct accuracy){.residual = {1, 1}};
  iterate->is_preconditioned = false;
  /* A low word's own rounding is so much smaller again. */
  if (krylov->system->matrix) accuracy->resolution = 4 * type_epsilon(krylov->type);
  if (!x_is_zero) TRY(measure_x(iterate));
  for (int norm = 0; norm < NORMS; norm++) accuracy->reducible[norm] = accuracy->residual[norm];
  if (iterate->low) TRY(subtract_product(krylov, r, iterate->low, r));
  iterate->exponent = exponent_of(accuracy->residual[PLAIN] * iterate->b_norms[PLAIN]);
  scale_down(krylov, iterate->exponent, x_is_zero ? iterate->b : r, r);
  if (!iterate->low && !krylov->null_space) return SPARGO_SUCCESS;

  double norms[NORMS];
  for (int pass = 0; krylov->null_space && pass < 2; pass++)
    TRY(basis_remove(krylov, &krylov->null_space->left, r));
  TRY(find_norms(iterate, 1, &BOTH_NORMS(r, norms)));
  for (int norm = 0; norm < NORMS; norm++) accuracy->reducible[norm] = norms[norm];
  make_relative(iterate, ldexp(1, iterate->exponent), accuracy->reducible);
  int more = MAXIMUM(exponent_of(norms[PLAIN]), -LARGEST_EXPONENT - iterate->exponent);
  if (more) scale_down(krylov, more, r, r);
  iterate->exponent += more;
  return SPARGO_SUCCESS;
}

/* |M v|, times 2^exponent. With no preconditioner, the inverse row sizes stand in for it. */
static spargo_status measure_preconditioned(struct iterate *iterate, void *v, int exponent,
                                            double *norm) {
  struct krylov *krylov = iterate->krylov;
  void *z = krylov->vectors[CORRECTION];
  double unused;
  if (krylov->preconditioner || krylov->diagonal) {
    if (!iterate->is_preconditioned) TRY(krylov_invert(krylov, v, z));
    iterate->is_preconditioned = false;
    TRY(find_norms(iterate, 1, &(struct measured){z, norm, NULL}));
  } else {
    TRY(find_norms(iterate, 1, &(struct measured){v, &unused, norm}));
  }
  *norm = ldexp(*norm, exponent);
  return SPARGO_SUCCESS;
}

spargo_status measure_error(struct iterate *iterate, double enough) {
  struct krylov *krylov = iterate->krylov;
  struct accuracy *accuracy = &iterate->accuracy;
  double change = 0;
  if (accuracy->reducible[PLAIN] != 0)
    TRY(measure_preconditioned(iterate, krylov->vectors[RESIDUAL], iterate->exponent, &change));
  /* M may be any multiple of an inverse, and x may be zero. Then M b is the yardstick. */
  if (!(change <= enough * iterate->x_norm) && iterate->preconditioned_b == 0) {
    int exponent = exponent_of(iterate->b_norms[PLAIN]);
    scale_down(krylov, exponent, iterate->b, krylov->vectors[SPARE]);
    TRY(measure_preconditioned(iterate, krylov->vectors[SPARE], exponent,
                               &iterate->preconditioned_b));
  }
  accuracy->error = ratio(change, fmax(iterate->x_norm, iterate->preconditioned_b));
  accuracy->carried_error = ratio(
      iterate->gain * accuracy->reducible[SCALED] * iterate->b_norms[SCALED], iterate->x_norm);
  accuracy->has_error = true;
  return SPARGO_SUCCESS;
}

spargo_status measure_correction(struct iterate *iterate) {
  struct krylov *krylov = iterate->krylov;
  spargo_matrix *matrix = krylov->system->matrix;
  void *e = krylov->vectors[CORRECTION], *image = krylov->vectors[RESIDUAL];
  double norm, images[NORMS], magnitudes[NORMS] = {0, 0}, epsilon = type_epsilon(krylov->type);
  TRY(matrix ? matrix_residual(matrix, NULL, e, image, krylov->vectors[SPARE])
             : krylov_multiply(krylov, e, image, NULL));
  struct measured list[] = {
      {e, &norm, NULL}, BOTH_NORMS(image, images), BOTH_NORMS(krylov->vectors[SPARE], magnitudes)};
  TRY(find_norms(iterate, matrix ? 3 : 2, list));
  if (images[SCALED] > 0) iterate->gain = fmax(iterate->gain, norm / images[SCALED]);
  iterate->change = ldexp(norm, iterate->exponent);
  iterate->change_is_null =
      images[PLAIN] < epsilon * magnitudes[PLAIN] && images[SCALED] < epsilon * magnitudes[SCALED];
  return SPARGO_SUCCESS;
}
