/* Threshold ILU with pivoting (Saad's ILUTP, 1994), after the matching and scaling of MC64 (Duff
 * and Koster, 2001) and a reverse Cuthill-McKee ordering. Its pattern and its pivots follow the
 * values, so new ones leave nothing to keep. */
#include "base/precond/factors.h"
#include "base/precond/host.h"
#include "env/communication.h"

struct ilut {
  struct stages stages;
  double drop, fill_limit, memory;
};

static const struct field settings[] = {
    SETTING(struct ilut, drop, "precond.drop", REAL, "0.001", .most = 1,
            .help = "ilut drops entries below this share of their row, after scaling."),
    SETTING(struct ilut, fill_limit, "precond.fill_limit", REAL, "10", .least = 1, .most = 1e9,
            .help = "The most entries in ilut's factors, as a multiple of the matrix's."),
    MEMORY_SETTING(struct ilut, memory),
    {.key = NULL}};

static spargo_status fill(struct part *part) {
  const struct ilut *ilut = part->state;
  SCRATCH(scratch, context_of(part));
  spargo_type type = part->op.type;
  struct csr matrix, host_factors;
  struct pivots pivots;
  stages_release(part);
  TRY(host_download(&scratch, type, &matrix_of(part)->storage.local.csr, &matrix));
  TRY(host_match(&scratch, type, &matrix, &pivots));
  TRY(host_order(&matrix, &pivots, context_of(part)));
  double most_entries = ilut->fill_limit * (double)matrix.entries;
  if (ilut->memory != AUTOMATIC)
    most_entries = MINIMUM(most_entries, ilut->memory / (double)(type_size(type) + 4));
  bool is_cut_short;
  TRY(host_factor(&scratch, type, &matrix, ilut->drop, most_entries, &pivots, &host_factors,
                  &is_cut_short));

  struct factor_pattern factors;
  void *values;
  TRY(UPLOAD(&part->filled, factors.rows, pivots.rows, matrix.rows));
  TRY(UPLOAD(&part->filled, factors.columns, pivots.columns, matrix.rows));
  TRY(factor_pattern_schedule(&part->filled, &host_factors, &factors));
  TRY(array_fetch(&scratch, host_factors.entries,
                  spargo_host_array(host_factors.values, type_widened(type)), 1, type,
                  SPARGO_DEVICE, &values));
  TRY(factors_add_stages(part, &factors, values));
  arena_free(&part->filled, factors.pattern.indices);
  part->own_traits = (part->own_traits & ~PART_CUT_SHORT) | (is_cut_short ? PART_CUT_SHORT : 0);
  return ranks_reduce(context_of(part), &part->own_traits, 1, MPI_INT, MPI_BOR);
}

const struct part_kind ilut_kind = {.name = "ilut",
                                    .settings = settings,
                                    .state_size = sizeof(struct ilut),
                                    .traits = PART_NOT_HERMITIAN | PART_ON_HOST,
                                    .smooths_undamped = true,
                                    .fill = fill,
                                    STAGED_CALLS};
