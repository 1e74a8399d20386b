#include "base/vector/block_sums.h"

#include "env/communication.h"
#include "env/profile.h"
#include "env/queued_transport.h"

static int total_of(struct block_sums sums) { return (int)sums.count * sums.columns; }

static void move(spargo_context *context, struct block_sums sums, spargo_scalar *packed,
                 bool packs) {
  size_t width = (size_t)sums.count * sizeof *packed;
  struct pitched_copy copy = {.target = packs ? packed : sums.first,
                              .source = packs ? sums.first : packed,
                              .target_pitch = packs ? width : COLUMN_PITCH,
                              .source_pitch = packs ? COLUMN_PITCH : width,
                              .width = width,
                              .count = (size_t)sums.columns};
  if (sums.columns == 1)
    context_copy(context, copy.target, copy.source, (int64_t)width);
  else
    context->backend->memory->copy_pitched(context->stream, &copy);
}

/* One more number travels with the sums: this rank's failure, and its flag. */
static void fetch(spargo_context *context, struct block_sums sums, bool flag,
                  spargo_scalar *pinned) {
  context_count_host_wait(context);
  move(context, sums, pinned, true);
  context->backend->stream->synchronize(context->stream);
  pinned[total_of(sums)] = spargo_complex(context->stream->failure.status, flag);
}

static spargo_status give_back(spargo_context *context, struct block_sums sums, bool *flag,
                               spargo_scalar *pinned) {
  if (pinned[total_of(sums)].re) return ranks_agree(context, context_check(context));
  *flag = pinned[total_of(sums)].im;
  move(context, sums, pinned, false);
  return SPARGO_SUCCESS;
}

spargo_status block_sums_reduce(spargo_context *context, struct block_sums sums, bool *flag) {
  if (!context_has_neighbours(context) || !sums.count) return SPARGO_SUCCESS;
  if (context->only_queues) {
    spargo_scalar *packed = sums.columns > 1 ? context->results : sums.first;
    if (sums.columns > 1) move(context, sums, packed, true);
    queued_sum(context, packed, total_of(sums));
    queued_wait(context);
    if (sums.columns > 1) move(context, sums, packed, false);
    return SPARGO_SUCCESS;
  }
  spargo_scalar *pinned = sums_on_host(context);
  fetch(context, sums, *flag, pinned);
  PHASE(context, "reduce", 0);
  TRY(mpi_check(MPI_Allreduce(MPI_IN_PLACE, pinned, 2 * (total_of(sums) + 1), MPI_DOUBLE, MPI_SUM,
                              context->communicator)));
  return give_back(context, sums, flag, pinned);
}

spargo_status block_sums_reduce_during(spargo_context *context, struct block_sums sums, bool *flag,
                                       spargo_scalar *pinned, spargo_status (*work)(void *),
                                       void *argument) {
  if (!context_has_neighbours(context)) return work(argument);
  if (context->only_queues) {
    queued_sum(context, sums.first, sums.count);
    spargo_status status = work(argument);
    queued_wait(context);
    return status;
  }
  fetch(context, sums, *flag, pinned);
  MPI_Request request = MPI_REQUEST_NULL;
  int started = MPI_Iallreduce(MPI_IN_PLACE, pinned, 2 * (total_of(sums) + 1), MPI_DOUBLE, MPI_SUM,
                               context->communicator, &request);
  spargo_status status = work(argument);
  int ended = MPI_Wait(&request, MPI_STATUS_IGNORE);
  TRY(status);
  TRY(mpi_check(started ? started : ended));
  return give_back(context, sums, flag, pinned);
}
