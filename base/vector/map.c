#include "base/vector/map.h"

#include "env/communication.h"
#include "env/profile.h"

#include <math.h>

static int64_t bytes_moved(const struct map_arguments *map) {
  int64_t passes = 0;
  for (int k = 0; k < MAP_VECTORS; k++)
    if (map->vectors[k]) passes += (map->name->reads >> k & 1) + (map->name->writes >> k & 1);
  return passes * map->columns * map->count * type_size(map->type);
}

void map_launch(spargo_context *context, struct map_arguments map) {
  map.columns = MAXIMUM(map.columns, 1);
  map.workspace = map.sums || map.state ? context_take_workspace(context) : context->workspace;
  const struct map_kind *kind = map.name;
  PHASE(context, kind->name, bytes_moved(&map));
  map.name = NULL; /* a kernel's arguments hold no host address */
  kind->launch(context->backend->kernels, context->stream, &map);
}

/* One more number follows the sums, and is nonzero if any rank has failed. */
static spargo_status combine(spargo_context *context, int count, enum reduction reduction,
                             spargo_status status) {
  spargo_scalar *sums = sums_on_host(context);
  TRY(mpi_require_usable(context));
  sums[count] = spargo_real(status);
  return mpi_check(MPI_Allreduce(MPI_IN_PLACE, sums, 2 * (count + 1), MPI_DOUBLE,
                                 reduction == ADD ? MPI_SUM : MPI_MAX, context->communicator));
}

spargo_status sums_abandon(spargo_context *context, int count, enum reduction reduction,
                           spargo_status status) {
  if (context->ranks == 1) return status;
  TRY(combine(context, count, reduction, status));
  return ranks_agree(context, status);
}

spargo_status sums_collect(spargo_context *context, int count, enum reduction reduction) {
  spargo_scalar *sums = sums_on_host(context);
  context->backend->stream->synchronize(context->stream);
  for (int i = 0; reduction == KEEP_LARGEST && i < count; i++)
    if (sums[i].re == 0 && !signbit(sums[i].re)) sums[i].re = -INFINITY;
  if (context->ranks == 1) return context_check(context);
  PHASE(context, "reduce", 0);
  /* MPI_MAX may lose a NaN, so one travels as a flag. */
  for (int i = 0; reduction == KEEP_LARGEST && i < count; i++)
    if (isnan(sums[i].re)) sums[i] = spargo_complex(0, 1);
  TRY(combine(context, count, reduction, context->stream->failure.status));
  for (int i = 0; reduction == KEEP_LARGEST && i < count; i++)
    if (sums[i].im) sums[i] = spargo_real(NAN);
  return sums[count].re ? ranks_agree(context, context_check(context)) : SPARGO_SUCCESS;
}

spargo_status largest_entry(spargo_context *context, spargo_type type, int64_t count, void *vector,
                            double *largest) {
  MAP(context, norm_maximum, type, count, .vectors = {vector}, .sums = sums_on_host(context),
      .sum_count = 1);
  TRY(sums_collect(context, 1, KEEP_LARGEST));
  *largest = sums_on_host(context)->re;
  return SPARGO_SUCCESS;
}

spargo_status norm_of_entries(spargo_context *context, spargo_type type, int64_t count,
                              void *vector, double *norm) {
  MAP(context, norm_2, type, count, .vectors = {vector}, .sums = sums_on_host(context),
      .sum_count = NORM_2_SUMS);
  TRY(sums_collect(context, NORM_2_SUMS, ADD));
  *norm = norm_from_sums(sums_on_host(context));
  return SPARGO_SUCCESS;
}

double norm_from_sums(const spargo_scalar *sums) {
  if (isnan(sums[1].re)) return NAN; /* hypot would let an infinity hide it */
  return hypot(hypot(sqrt(sums[0].re) / NORM_SCALE, sqrt(sums[1].re)),
               sqrt(sums[2].re) * NORM_SCALE);
}

int exponent_of(double norm) {
  if (norm == 0 || !isfinite(norm)) return 0;
  return MAXIMUM(-LARGEST_EXPONENT, MINIMUM(ilogb(norm), LARGEST_EXPONENT));
}
