/* reuse=auto. New values refresh the set-up until there is a sign that a new solver would do
 * better: the rows' proportions have moved, a solve has failed, or its iterations have grown. */
#include "base/solver/solver.h"

#include "env/communication.h"

#include <math.h>

enum { SAMPLES = 1024 };
/* The values have moved if this share of the rows has changed its signature by so much. */
static const double MOVED_SHARE = 0.05, MOVED_SIGNATURE = 0.1;
/* Against the iterations that a fresh set-up would take: too many for the next solve, and too many
 * to wait for in this one. */
static const double SLOW = 1.5, HOPELESS = 3;
enum { SLOW_SLACK = 2, HOPELESS_SLACK = 10 };

static struct sketch_rows_arguments sketch_of(const spargo_solver *solver) {
  const spargo_matrix *source = source_of(solver);
  int64_t spacing = sample_spacing(source->summary.rows, SAMPLES);
  return (struct sketch_rows_arguments){.type = source->op.type,
                                        .count = source->op.rows->local_size / spacing,
                                        .local = source->storage.local.csr,
                                        .remote = source->storage.remote.csr,
                                        .spacing = spacing,
                                        .signatures = solver->history.signatures,
                                        .tolerance = MOVED_SIGNATURE};
}

spargo_status history_start(spargo_solver *solver) {
  struct history *history = &solver->history;
  *history = (struct history){.signatures = history->signatures};
  if (!source_of(solver)) return SPARGO_SUCCESS;
  if (!history->signatures)
    TRY(BACKEND_ARRAY(arena_of(solver), history->signatures, sketch_of(solver).count));
  struct sketch_rows_arguments sketch = sketch_of(solver);
  LAUNCH_WITH(context_of(solver), sketch_rows, &sketch);
  return SPARGO_SUCCESS;
}

/* A part that does not age is refreshed to what a rebuild would make. */
static bool keeps_choices(const spargo_solver *solver) {
  return solver->rung != solver->history.first_rung ||
         (solver->root && solver->root->traits & PART_AGES);
}

static spargo_status find_if_moved(const spargo_solver *solver, bool *has_moved) {
  spargo_context *context = context_of(solver);
  struct sketch_rows_arguments sketch = sketch_of(solver);
  int64_t counts[] = {0, sketch.count};
  sketch.moved = tallies_start(context);
  LAUNCH_WITH(context, sketch_rows, &sketch);
  TRY(tallies_read(context, 1, counts));
  TRY(ranks_reduce(context, counts, LENGTH_OF(counts), MPI_INT64_T, MPI_SUM));
  *has_moved = (double)counts[0] > MOVED_SHARE * (double)counts[1];
  return SPARGO_SUCCESS;
}

spargo_status history_judge_values(spargo_solver *solver, const char **complaint) {
  const struct history *history = &solver->history;
  bool has_moved = false;
  *complaint = NULL;
  if (history->last_solve_failed)
    *complaint = "the last solve failed";
  else if (ladder_chooses_precond(&solver->ladder.situation) &&
           ladder_cheapest(&solver->ladder, NO_RUNG) != history->first_rung)
    *complaint = "new values call for another first choice";
  else if (source_of(solver) && keeps_choices(solver))
    TRY(find_if_moved(solver, &has_moved));
  if (has_moved) *complaint = "the proportions of the values have moved";
  return SPARGO_SUCCESS;
}

bool history_is_stale(const spargo_solver *solver) {
  return solver->settings.reuse == REUSE_AUTO && solver->history.has_new_values &&
         keeps_choices(solver);
}

static double decades_between(double first, double last, double epsilon) {
  return fmax(log10(first / fmax(last, epsilon)), 1);
}

int64_t history_patience(const spargo_solver *solver, const struct goal *goal) {
  const struct history *history = &solver->history;
  const struct tolerances *tolerances = &goal->tolerances;
  if (!history->iterations_per_decade) return goal->max_iterations;
  double decades =
      fmax(decades_between(1, tolerances->rtol, tolerances->epsilon), history->decades);
  return (int64_t)fmin(HOPELESS * history->iterations_per_decade * decades + HOPELESS_SLACK,
                       (double)goal->max_iterations);
}

void history_note_convergence(spargo_solver *solver, const struct result *result) {
  struct history *history = &solver->history;
  double iterations = (double)result->iterations;
  double decades = decades_between(result->first_residual, result->accuracy.residual[PLAIN],
                                   type_epsilon(solver->op.type));
  if (!history_is_stale(solver) || !history->iterations_per_decade) {
    history->iterations_per_decade = fmax(history->iterations_per_decade, iterations / decades);
    history->decades = decades;
  } else if (iterations > SLOW * history->iterations_per_decade * decades + SLOW_SLACK) {
    history->complaint = "the iterations have grown";
  }
}
