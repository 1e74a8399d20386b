/* Factors of the rank's block on a pattern that is fixed beforehand (Saad, "Iterative methods for
 * sparse linear systems", 2003, chapter 10).
 *   ilu: ILU(k), for which L U equals A on the pattern
 *   ic:  the same, with the diagonal shifted until no pivot changes sign (Manteuffel, 1980). For a
 *        Hermitian matrix U is D L^H
 *   sgs: symmetric Gauss-Seidel by colours, M^-1 = (D + L) D^-1 (D + U)
 *   downwind: ILU(0) on the entries that are not zero, with the rows in the order of the flow. It
 * is exact for upwinded transport with no loops */
#include "base/algebra/local.h"
#include "base/precond/factors.h"
#include "base/precond/host.h"

#include "env/profile.h"

/* ic tries these shifts of the diagonal in turn, after none. */
static const double FIRST_SHIFT = 1e-3, SHIFT_GROWTH = 4, LAST_SHIFT = 1e4;

enum { ORDERING_NATURAL, ORDERING_MULTICOLOR };

struct ilu {
  struct stages stages;
  int64_t fill_levels;
  int ordering;
  struct factor_pattern factors;
};

static const struct field settings[] = {
    SETTING(struct ilu, fill_levels, "precond.fill_levels", INTEGER, "0", .most = 1000,
            .help = "The levels of fill in ilu and ic."),
    SETTING(struct ilu, ordering, "precond.ordering", CHOICE, "natural",
            .choices = "natural|multicolor",
            .help =
                "The order of the rows in ilu and ic. multicolor is more parallel, and weaker."),
    {.key = NULL}};

static spargo_status analyse(struct part *part) {
  struct ilu *ilu = part->state;
  SCRATCH(scratch, context_of(part));
  struct csr pattern = matrix_of(part)->storage.local.csr, before;
  pattern.values = NULL;
  if (ilu->ordering == ORDERING_MULTICOLOR) {
    struct schedule colours;
    before = pattern;
    TRY(schedule_from_colours(&part->kept, &before, &colours));
    TRY(csr_renumber(&scratch, &before, colours.positions, &pattern));
    ilu->factors.rows = ilu->factors.columns = colours.order;
  }
  if (ilu->fill_levels) {
    TRY(host_download(&scratch, part->op.type, &pattern, &before));
    TRY(host_add_fill(&scratch, &before, ilu->fill_levels, &pattern));
    part->own_traits |= PART_ON_HOST;
  }
  return factor_pattern_schedule(&part->kept, &pattern, &ilu->factors);
}

static spargo_status analyse_sgs(struct part *part) {
  ((struct ilu *)part->state)->ordering = ORDERING_MULTICOLOR;
  return analyse(part);
}

static spargo_status eliminate(const struct part *part, enum elimination elimination, double shift,
                               const struct csr *factors, int64_t *sign_lost) {
  const struct factor_pattern *pattern = &((const struct ilu *)part->state)->factors;
  spargo_context *context = context_of(part);
  PHASE(context, "eliminate", 0);
  SCRATCH(scratch, context);
  int32_t *levels;
  TRY(ZEROED_ARRAY(&scratch, levels, factors->rows + 1));
  LAUNCH(context, start_factors, .type = part->op.type, .count = factors->rows,
         .source = matrix_of(part)->storage.local.csr, .target = *factors, .order = pattern->rows,
         .shift = shift);
  LAUNCH(context, walk_rows, .type = part->op.type, .count = factors->rows, .matrix = *factors,
         .schedule = pattern->lower, .elimination = elimination, .levels = levels,
         .sign_lost = tallies_start(context));
  return tallies_read(context, 1, sign_lost);
}

static spargo_status factor(struct part *part, enum elimination elimination, bool keeps_signs) {
  const struct factor_pattern *pattern = &((const struct ilu *)part->state)->factors;
  SCRATCH(scratch, context_of(part));
  struct csr factors = pattern->pattern;
  stages_release(part);
  TRY(BACKEND_VALUES(&scratch, factors.values, factors.entries, part->op.type));
  int64_t sign_lost;
  double shift = 0;
  do {
    TRY(eliminate(part, elimination, shift, &factors, &sign_lost));
    shift = MAXIMUM(FIRST_SHIFT, SHIFT_GROWTH * shift);
  } while (keeps_signs && sign_lost && shift <= LAST_SHIFT);
  return factors_add_stages(part, pattern, factors.values);
}

static spargo_status fill_ilu(struct part *part) { return factor(part, ELIMINATE, false); }
static spargo_status fill_ic(struct part *part) { return factor(part, ELIMINATE, true); }
static spargo_status fill_sgs(struct part *part) { return factor(part, DIVIDE_BY_PIVOTS, false); }

/* New values may turn the flow, so nothing is kept. */
static spargo_status fill_downwind(struct part *part) {
  struct factor_pattern *factors = &((struct ilu *)part->state)->factors;
  SCRATCH(scratch, context_of(part));
  const struct csr *local = &matrix_of(part)->storage.local.csr;
  struct combination nonzeros = {local->rows, local->columns, .terms[0].matrix = *local,
                                 .filter.drops = true};
  struct csr couplings, pattern;
  struct schedule flow;
  TRY(csr_combine(&scratch, part->op.type, &nonzeros, &couplings));
  TRY(schedule_from_flow(&part->filled, part->op.type, &couplings, &flow));
  TRY(csr_renumber(&scratch, &couplings, flow.positions, &pattern));
  factors->rows = factors->columns = flow.order;
  TRY(factor_pattern_schedule(&part->filled, &pattern, factors));
  return fill_ilu(part);
}

#define COMMON .state_size = sizeof(struct ilu), .smooths_undamped = true, STAGED_CALLS

const struct part_kind ilu_kind = {
    .name = "ilu", .settings = settings, .analyse = analyse, .fill = fill_ilu, COMMON};
const struct part_kind ic_kind = {
    .name = "ic", .settings = settings, .analyse = analyse, .fill = fill_ic, COMMON};
const struct part_kind sgs_kind = {.name = "sgs", .analyse = analyse_sgs, .fill = fill_sgs, COMMON};
const struct part_kind downwind_kind = {.name = "downwind", .fill = fill_downwind, COMMON};
