/* Gives every rank of a pool what its leader's solver reports. */
#include "base/solver/pooling.h"

#include "base/amg/multigrid.h"
#include "env/communication.h"

#include <string.h>

/* Of an image of the inner solver, whose pointers mean nothing here. */
static void take_summary(spargo_solver *solver, const spargo_solver *image) {
  struct pooling *pooling = solver->pooling;
#define TAKE(member) memcpy(&solver->member, &image->member, sizeof solver->member)
  TAKE(is_set_up), TAKE(multiplies_by_given), TAKE(result), TAKE(column_count), TAKE(couplings),
      TAKE(tried), TAKE(advice);
  TAKE(method_name), TAKE(precond_name), TAKE(chosen_text), TAKE(unused_settings);
  TAKE(setup_reason), TAKE(setup_on_host), TAKE(setups), TAKE(levels), TAKE(operator_complexity);
  TAKE(solve_seconds), TAKE(preconditioner.varies), TAKE(approximation.varies);
#undef TAKE
  solver->setup_seconds = image->setup_seconds + pooling->seconds;
  solver->preconditioner.only_queues = solver->approximation.only_queues = false;
  if (pooling->version != image->preconditioner.version) solver_outdate_operators(solver);
  pooling->version = image->preconditioner.version;
}

static spargo_status share_parts(spargo_solver *solver) {
  struct pooling *pooling = solver->pooling;
  struct part_summary *parts;
  int count = 0;
  while (spargo_solver_part_report(pooling->inner, count)) count++;
  TRY(pool_broadcast(context_of(solver), &count, sizeof count));
  SCRATCH(scratch, context_of(solver));
  TRY(HOST_ARRAY(&scratch, parts, count));
  for (int i = 0; pooling->inner && i < count; i++)
    parts[i] = *(const struct part_summary *)spargo_solver_part_report(pooling->inner, i)->values;
  TRY(pool_broadcast(context_of(solver), parts, count * sizeof *parts));
  /* A report lasts until the next set-up, so those that the caller holds stay in place. */
  if (count != pooling->part_count) {
    arena_free(arena_of(pooling), pooling->parts);
    arena_move(&scratch, arena_of(pooling), parts);
    pooling->parts = parts;
    pooling->part_count = count;
  }
  for (int i = 0; i < count; i++) {
    pooling->parts[i] = parts[i];
    part_summary_bind(&pooling->parts[i]);
  }
  return SPARGO_SUCCESS;
}

struct matrix_news {
  struct matrix_summary summary;
  struct matrix_properties properties;
};

static spargo_status share_matrix(spargo_context *context, const spargo_matrix *pooled,
                                  struct matrix_news *news) {
  if (pooled) *news = (struct matrix_news){pooled->summary, pooled->properties};
  TRY(pool_broadcast(context, news, sizeof *news));
  if (!pooled) news->summary.local_entries = news->summary.halo_columns = 0;
  return SPARGO_SUCCESS;
}

/* A matrix that has put off its own format reports the one that its solves use. */
static spargo_status share_system(const spargo_solver *solver) {
  spargo_matrix *matrix = solver->system->matrix;
  struct matrix_news news;
  TRY(share_matrix(context_of(solver), solver->pooling->system->matrix, &news));
  if (matrix->assemblies != solver->pooling->system->assemblies) return SPARGO_SUCCESS;
  if (news.properties.known) matrix->properties = news.properties;
  if (!matrix->defers_format || matrix->settings.format != FORMAT_AUTO) return SPARGO_SUCCESS;
  news.summary.local_entries = matrix->summary.local_entries;
  news.summary.halo_columns = matrix->summary.halo_columns;
  matrix->summary = news.summary;
  return SPARGO_SUCCESS;
}

static spargo_status share_levels(spargo_solver *solver) {
  struct pooling *pooling = solver->pooling;
  if (solver->levels && !pooling->levels)
    TRY(HOST_ARRAY(arena_of(pooling), pooling->levels, MOST_LEVELS));
  for (int i = 0; i < solver->levels; i++) {
    const spargo_report *report = spargo_solver_level_report(pooling->inner, i);
    spargo_matrix *level = &pooling->levels[i];
    struct matrix_news news;
    TRY(share_matrix(context_of(solver), report ? report->values : NULL, &news));
    level->summary = news.summary;
    level->properties = news.properties;
    level->report =
        (spargo_report){.fields = solver->system->matrix->report.fields, .values = level};
  }
  return SPARGO_SUCCESS;
}

static spargo_status share(spargo_solver *solver) {
  spargo_context *context = context_of(solver);
  SCRATCH(scratch, context);
  const struct pooling *pooling = solver->pooling;
  spargo_solver *image = pooling->inner;
  if (!image) TRY(HOST_ARRAY(&scratch, image, 1));
  TRY(pool_broadcast(context, image, sizeof *image));
  take_summary(solver, image);
  for (int i = 0; i < solver->column_count; i++) {
    if (pooling->inner) solver->columns[i].result = image->columns[i].result;
    TRY(pool_broadcast(context, &solver->columns[i].result, sizeof(struct result)));
  }
  TRY(share_system(solver));
  TRY(share_parts(solver));
  return share_levels(solver);
}

spargo_status pooled_share_reports(spargo_solver *solver) {
  spargo_status status = ranks_agree(context_of(solver), share(solver));
  if (!status) return SPARGO_SUCCESS;
  solver->column_count = 0;
  solver_forget(solver);
  return status;
}

/* The system's own layout, or else one in which the leaders keep their indices. */
static spargo_status unpool_layout(const spargo_solver *solver, const spargo_layout *pooled,
                                   spargo_layout **layout) {
  struct {
    bool is_the_systems;
    int block_size;
  } news = {pooled && layouts_match(pooled, solver->pooling->layout),
            pooled ? pooled->block_size : 0};
  TRY(pool_broadcast(context_of(solver), &news, sizeof news));
  if (!news.is_the_systems)
    return layout_create_from_count(context_of(solver), pooled ? pooled->local_size : 0,
                                    news.block_size, layout);
  *layout = object_retain(solver->op.rows);
  return SPARGO_SUCCESS;
}

spargo_status pooled_copy_level(const spargo_solver *solver, int level, spargo_level_matrix which,
                                spargo_matrix **copy) {
  spargo_context *context = context_of(solver);
  const spargo_matrix *source = NULL;
  spargo_layout *rows RELEASED = NULL, *columns RELEASED = NULL;
  TRY(ON_LEADERS(context, solver_find_level(solver->pooling->inner, level, which, &source)));
  spargo_type type = source ? source->op.type : solver->op.type;
  TRY(pool_broadcast(context, &type, sizeof type));
  TRY(unpool_layout(solver, source ? source->op.rows : NULL, &rows));
  TRY(unpool_layout(solver, source ? source->op.columns : NULL, &columns));
  return matrix_unpool(source, rows, columns, type, copy);
}
