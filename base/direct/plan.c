#include "base/direct/plan.h"

#include "base/direct/direct.h"
#include "base/direct/dissection.h"
#include "env/communication.h"
#include "env/free_memory.h"

#include <math.h>

/* Modelled on one rank. Below it, a second analysis and the messages outweigh what ranks save. */
static const double seconds_worth_distributing = 2;

/* A complex product takes four real ones, on twice the bytes. */
static double factor_seconds(const struct direct_plan *plan) {
  const struct direct_prediction *counts = &plan->factors.prediction;
  double parts = plan->problem.is_complex ? 2 : 1;
  return direct_factor_seconds(plan->problem.size, parts * counts->factor_entries,
                               parts * parts * counts->flops);
}

/* The bytes that a rank may take, if so many of its host's do. */
static double budget(const struct direct_plan *plan, int64_t sharers) {
  return plan->memory == AUTOMATIC ? free_host_bytes() / (double)sharers : plan->memory;
}

/* Each rank may be factoring a subdomain at once. */
static double budget_alone(const struct part *part, const struct direct_plan *plan) {
  const spargo_context *context = context_of(part);
  return budget(plan, context->is_subdomain ? context->ranks_on_host : 1);
}

/* A given order rules out a matching, so the columns keep the one that was found before. */
static spargo_status keep_matching(struct arena *arena, const int32_t *matched_columns,
                                   struct direct_plan *plan) {
  struct coordinates *entries = &plan->problem.entries;
  const int32_t *columns = entries->columns;
  TRY(HOST_ARRAY(arena, plan->column_places, plan->problem.size));
  TRY(HOST_ARRAY(arena, entries->columns, entries->count));
  for (int32_t place = 0; place < plan->problem.size; place++)
    plan->column_places[matched_columns[place] - 1] = place + 1;
  for (int64_t k = 0; k < entries->count; k++)
    entries->columns[k] = plan->column_places[columns[k] - 1];
  return SPARGO_SUCCESS;
}

/* Local. Takes nested dissection if it is named, or predicts the faster factorisation. */
static spargo_status try_dissection(struct part *part, struct direct_plan *plan) {
  struct direct_plan other = *plan;
  const int32_t *matched_columns = plan->factors.prediction.matched_columns;
  if (matched_columns) TRY(keep_matching(&part->kept, matched_columns, &other));
  TRY(direct_dissect(&part->kept, &other.problem));
  if (!other.problem.order) return SPARGO_SUCCESS;
  spargo_status status = direct_factors_analyse(part, other.problem, false, &other.factors);
  bool is_taken = !status && (plan->ordering == FILL_ORDERING_NESTED_DISSECTION ||
                              factor_seconds(&other) < factor_seconds(plan));
  direct_factors_release(is_taken ? &plan->factors : &other.factors);
  if (is_taken) *plan = other;
  return status;
}

/* What the first rank has found, working alone. */
struct forecast {
  double factor_seconds, apply_seconds, bytes, budget;
};

static spargo_status share_forecast(const struct part *part, const struct direct_plan *plan,
                                    struct forecast *forecast) {
  const struct direct_prediction *counts = &plan->factors.prediction;
  double values = counts->factor_entries * (plan->problem.is_complex ? 2 : 1);
  if (!context_of(part)->rank)
    *forecast =
        (struct forecast){.factor_seconds = factor_seconds(plan),
                          /* One triangle is read twice. */
                          .apply_seconds = direct_apply_seconds(
                              plan->problem.size, values * (plan->problem.is_symmetric ? 2 : 1)),
                          .bytes = counts->bytes,
                          .budget = budget_alone(part, plan)};
  return ranks_broadcast(context_of(part), 0, forecast, sizeof *forecast);
}

/* Nested dissection saves about half of a factorisation that is large enough to notice. */
static bool wants_dissection(const struct part *part, const struct direct_plan *plan,
                             const struct forecast *forecast, double seconds) {
  const double most_gain = 20;
  const struct allowance *allowance = part_allowance(part);
  if (plan->ordering != FILL_ORDERING_AUTO) return plan->ordering != FILL_ORDERING_MINIMUM_DEGREE;
  if (!HAS_DISSECTION) return false;
  double least_seconds = fmax(seconds, forecast->factor_seconds / most_gain);
  if (allowance && least_seconds > allowance->seconds) return false;
  return forecast->factor_seconds > 2 * seconds || forecast->bytes > forecast->budget;
}

/* Collective. Leaves the first rank with an analysis of its own. Adds up the modelled `seconds`. */
static spargo_status choose_ordering(struct part *part, struct direct_plan *plan,
                                     struct forecast *forecast, double *seconds) {
  bool is_first = !context_of(part)->rank;
  double rows = plan->problem.size, entries = (double)matrix_of(part)->summary.entries;
  double dissection_seconds = direct_dissection_seconds(rows, entries);
  *seconds = direct_analysis_seconds(rows, entries);
  if (is_first) TRY(direct_factors_analyse(part, plan->problem, false, &plan->factors));
  TRY(share_forecast(part, plan, forecast));
  if (!wants_dissection(part, plan, forecast, dissection_seconds)) return SPARGO_SUCCESS;
  *seconds += dissection_seconds;
  TRY(part_poll(part, dissection_seconds));
  if (is_first) TRY(try_dissection(part, plan));
  return share_forecast(part, plan, forecast);
}

static spargo_status find_if_distributed(const struct part *part, const struct direct_plan *plan,
                                         const struct forecast *forecast, int *is_distributed) {
  spargo_context *context = context_of(part);
  *is_distributed = context->ranks > 1 && plan->ranks != RANKS_ONE;
  if (!*is_distributed || plan->ranks == RANKS_ALL) return SPARGO_SUCCESS;
  const struct direct_module *module;
  *is_distributed = (forecast->factor_seconds > seconds_worth_distributing ||
                     forecast->bytes > forecast->budget) &&
                    !direct_module_open(true, &module);
  return ranks_reduce(context, is_distributed, 1, MPI_INT, MPI_MIN);
}

static spargo_status heed_allowance(const struct part *part, const struct forecast *forecast,
                                    double analysis_seconds) {
  struct allowance *allowance = part_allowance(part);
  if (!allowance) return SPARGO_SUCCESS;
  allowance->setup_seconds = analysis_seconds + forecast->factor_seconds;
  allowance->apply_seconds = forecast->apply_seconds;
  allowance->is_exceeded =
      forecast->factor_seconds > fmax(allowance->seconds, 2 * analysis_seconds);
  REQUIRE(!allowance->is_exceeded, "%s=direct would take about %.2g s to factor the matrix",
          part->path, forecast->factor_seconds);
  return SPARGO_SUCCESS;
}

static spargo_status check_memory(const struct part *part, struct direct_plan *plan, double bytes,
                                  double most) {
  if (bytes > most)
    return FAIL(SPARGO_OUT_OF_MEMORY,
                "%s=direct needs %.3g bytes of memory on a rank, and %s %.3g; use an iterative "
                "method, or more memory",
                part->path, bytes,
                plan->memory == AUTOMATIC ? "its share of the free memory is" : "precond.memory is",
                most);
  plan->most_growth = most / fmax(bytes, 1);
  return ranks_reduce(context_of(part), &plan->most_growth, 1, MPI_DOUBLE, MPI_MIN);
}

spargo_status direct_plan_make(struct part *part, struct direct_plan *plan) {
  spargo_context *context = context_of(part);
  struct forecast forecast = {.bytes = 0};
  double analysis_seconds;
  int is_distributed;
  if (plan->ordering == FILL_ORDERING_NESTED_DISSECTION && !HAS_DISSECTION)
    return FAIL(SPARGO_UNSUPPORTED, "nested dissection needs METIS, and this build has none; "
                                    "install it and run configure again");
  TRY(choose_ordering(part, plan, &forecast, &analysis_seconds));
  TRY(find_if_distributed(part, plan, &forecast, &is_distributed));
  /* The speed-up is taken to be the square root of the ranks. */
  if (is_distributed) forecast.factor_seconds /= sqrt((double)context->ranks);
  plan->factor_seconds = forecast.factor_seconds;
  TRY(heed_allowance(part, &forecast, analysis_seconds));
  if (!is_distributed) return check_memory(part, plan, forecast.bytes, forecast.budget);
  direct_factors_release(&plan->factors);
  TRY(direct_factors_analyse(part, plan->problem, true, &plan->factors));
  return check_memory(part, plan, plan->factors.prediction.bytes,
                      budget(plan, context->ranks_on_host));
}
