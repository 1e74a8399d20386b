/* The Chebyshev polynomial in M A, where M is a child. From x = 0, each of its roots r_k gives one
 * step x += M (b - A x) / r_k, and together they make the error smallest over an interval of the
 * spectrum (Adams, Brezina, Hu and Tuminaro, "Parallel multigrid smoothing: polynomial versus
 * Gauss-Seidel", 2003). */
#include "base/part/relaxation.h"

#include <math.h>

enum { USUAL_DEGREE = 3, HIGHEST_DEGREE = 100 };

struct chebyshev {
  int64_t degree_setting, degree;
  struct part *inverse;
  double lengths[HIGHEST_DEGREE];
  void *spare, *change;
};

static const struct field settings[] = {
    INNER_PRECONDITIONER,
    SETTING(struct chebyshev, degree_setting, "precond.degree", INTEGER, "auto", .choices = "auto",
            .least = 1, .most = HIGHEST_DEGREE,
            .help = "The steps of chebyshev. auto: 3, or as a smoother one for each sweep."),
    {.key = NULL}};

static spargo_status analyse(struct part *part) {
  struct chebyshev *chebyshev = part->state;
  int64_t usual = part->slot.sweeps ? sweeps_of(part) : USUAL_DEGREE;
  chebyshev->degree = chebyshev->degree_setting == AUTOMATIC ? usual : chebyshev->degree_setting;
  if (!part->slot.sweeps)
    TRY(BACKEND_VALUES(&part->kept, chebyshev->spare, rows_of(part), part->op.type));
  return part_create_child(part, (struct slot){.field = settings, .automatic = "jacobi"},
                           part->system, &chebyshev->inverse);
}

/* Each root is the farthest from those before it, by the product of the distances, so that no error
 * grows far on the way (Leja's order). The largest root comes first. */
static void order_roots(int64_t count, double *cosines) {
  for (int64_t k = 1; k < count; k++) {
    int64_t best = k;
    double farthest = 0;
    for (int64_t i = k; i < count; i++) {
      double distance = 1;
      for (int64_t j = 0; j < k; j++) distance *= 2 * fabs(cosines[i] - cosines[j]);
      if (distance > farthest * (1 + 1e-9)) best = i;
      farthest = fmax(farthest, distance);
    }
    double chosen = cosines[best];
    cosines[best] = cosines[k];
    cosines[k] = chosen;
  }
}

/* A polynomial's reach grows with the square of its degree. A smoother leaves more of the spectrum
 * to the coarse levels, and long steps would amplify eigenvalues that lie off the real axis. */
static double lowest_of(const struct part *part, double highest) {
  int64_t degree = ((const struct chebyshev *)part->state)->degree;
  double square = (double)(degree * degree), skew = part->system.skew ? *part->system.skew : 0;
  return fmax(highest / (part->slot.sweeps ? 1 + 1.5 * square : 3 * square), skew * highest / 2);
}

static spargo_status allocate_change(struct part *part) {
  struct chebyshev *chebyshev = part->state;
  if (!chebyshev->change && !relaxation_needs_vector(chebyshev->inverse)) return SPARGO_SUCCESS;
  return part_allocate_columns(part, &part->kept, rows_of(part), part->op.type, &chebyshev->change);
}

static spargo_status finish(struct part *part) {
  struct chebyshev *chebyshev = part->state;
  struct part *inverse = chebyshev->inverse;
  REQUIRE(!inverse->op.varies,
          "%s=chebyshev needs a fixed spectrum, and %s=%s varies from one application to the next",
          part->path, inverse->path, inverse->kind->name);
  if (!chebyshev->change) TRY(allocate_change(part));
  double highest, *lengths = chebyshev->lengths;
  TRY(spectral_bound(inverse, &highest));
  double lowest = lowest_of(part, highest);
  for (int64_t k = 0; k < chebyshev->degree; k++)
    lengths[k] = cos(M_PI * ((double)k + 0.5) / (double)chebyshev->degree);
  order_roots(chebyshev->degree, lengths);
  for (int64_t k = 0; k < chebyshev->degree; k++)
    lengths[k] = 2 / (highest + lowest + (highest - lowest) * lengths[k]);
  return SPARGO_SUCCESS;
}

static spargo_status take_steps(const struct chebyshev *chebyshev,
                                const struct relaxation *relaxation) {
  return relax(chebyshev->inverse, chebyshev->degree, chebyshev->lengths, chebyshev->change,
               relaxation);
}

static spargo_status apply(struct part *part, const struct request *request) {
  const struct chebyshev *chebyshev = part->state;
  struct double_buffer iterate = {.x = request->y, .spare = chebyshev->spare};
  TRY(take_steps(chebyshev, &(struct relaxation){.b = request->x,
                                                 .iterate = &iterate,
                                                 .from_zero = true,
                                                 .adjoint = request->adjoint,
                                                 .skip = request->skip}));
  if (iterate.x != request->y)
    MAP(context_of(part), multiply, part->op.type, rows_of(part),
        .vectors = {request->y, iterate.x}, .skip = request->skip);
  return SPARGO_SUCCESS;
}

/* One polynomial spans all of the sweeps, unless its degree is given. */
static spargo_status smooth(struct part *part, const struct relaxation *first) {
  const struct chebyshev *chebyshev = part->state;
  struct relaxation relaxation = *first;
  int repeats = chebyshev->degree_setting == AUTOMATIC ? 1 : sweeps_of(part);
  for (int k = 0; k < repeats; k++, relaxation.from_zero = false)
    TRY(take_steps(chebyshev, &relaxation));
  return SPARGO_SUCCESS;
}

const struct part_kind chebyshev_kind = {.name = "chebyshev",
                                         .settings = settings,
                                         .state_size = sizeof(struct chebyshev),
                                         .has_adjoint = true,
                                         .smooths_undamped = true,
                                         .analyse = analyse,
                                         .finish = finish,
                                         .widen = allocate_change,
                                         .multiplies = true,
                                         .apply = apply,
                                         .smooth = smooth};
