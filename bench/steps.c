/* Times 100 solves with amg under each `reuse`, on one rank, and prints JSON. From step to step the
 * values move from those of one file to those of another with the same pattern.
 * Usage: steps FIRST LAST [SETTINGS] */
#include "bench/timing.h"

enum { STEPS = 100 };

struct values {
  spargo_matrix *matrix;
  spargo_vector *slots;
};

static void borrow(spargo_layout *entries, struct values *values) {
  spargo_array slots;
  check(spargo_matrix_borrow(values->matrix, &slots));
  check(spargo_vector_wrap(entries, slots, 1, 0, &values->slots));
}

static void give_back(struct values *values) {
  check(spargo_vector_destroy(&values->slots));
  check(spargo_matrix_give_back(values->matrix));
}

static void mix(spargo_layout *entries, const struct values ends[2], double share,
                spargo_matrix *matrix) {
  struct values mixed = {matrix, NULL};
  borrow(entries, &mixed);
  check(spargo_vector_copy(ends[0].slots, mixed.slots));
  check(
      spargo_vector_axpby(spargo_real(share), ends[1].slots, spargo_real(1 - share), mixed.slots));
  give_back(&mixed);
}

static void time_steps(spargo_context *context, spargo_layout *entries, const struct values ends[2],
                       spargo_matrix *matrix, const char *reuse) {
  char settings[SPARGO_TEXT_SIZE];
  snprintf(settings, sizeof settings, "precond=amg reuse=%s", reuse);
  spargo_solver *solver;
  spargo_vector *x, *b;
  check(spargo_matrix_create_vectors(matrix, &x, &b));
  check(spargo_vector_fill(b, spargo_real(1)));
  check(spargo_solver_create(spargo_matrix_operator(matrix), settings, &solver));
  const spargo_report *report = spargo_solver_report(solver);
  int64_t iterations = 0;
  double seconds = 0, later_setups = 0, setup;
  for (int step = 0; step < STEPS; step++) {
    mix(entries, ends, step / (STEPS - 1.0), matrix);
    double start = seconds_when_idle(context);
    check(spargo_solver_solve(solver, b, x));
    seconds += seconds_when_idle(context) - start;
    iterations += integer_of(report, "iterations");
    check(spargo_report_get_real(report, "setup_seconds", &setup));
    later_setups += step ? setup : 0;
  }
  printf("{\"reuse\": \"%s\", \"seconds\": %.4e, \"later_setup_seconds\": %.4e, "
         "\"iterations\": %lld, \"last_iterations\": %lld}",
         reuse, seconds, later_setups / (STEPS - 1), (long long)iterations,
         (long long)integer_of(report, "iterations"));
  check(spargo_solver_destroy(&solver));
  check(spargo_vector_destroy(&x));
  check(spargo_vector_destroy(&b));
}

int main(int argc, char **argv) {
  if (argc < 3) {
    fprintf(stderr, "Usage: steps FIRST LAST [SETTINGS]\n");
    return 2;
  }
  spargo_context *context;
  spargo_layout *entries;
  spargo_matrix *matrix;
  struct values ends[2];
  check(spargo_context_create_serial(argc > 3 ? argv[3] : "", &context));
  check(spargo_matrix_read(context, argv[1], "", &matrix));
  int64_t count = integer_of(spargo_matrix_report(matrix), "entries");
  check(spargo_layout_create(context, count, 1, &entries));
  for (int i = 0; i < 2; i++) {
    check(spargo_matrix_read(context, argv[1 + i], "format=csr", &ends[i].matrix));
    if (integer_of(spargo_matrix_report(ends[i].matrix), "entries") != count) {
      fprintf(stderr, "steps: the two files have different patterns\n");
      return 2;
    }
    borrow(entries, &ends[i]);
  }
  const char *const kinds[] = {"keep", "refresh", "rebuild", "auto"};
  for (int i = 0; i < (int)(sizeof kinds / sizeof *kinds); i++) {
    printf(i ? ",\n " : "[");
    time_steps(context, entries, ends, matrix, kinds[i]);
  }
  printf("]\n");
  for (int i = 0; i < 2; i++) {
    give_back(&ends[i]);
    check(spargo_matrix_destroy(&ends[i].matrix));
  }
  check(spargo_matrix_destroy(&matrix));
  check(spargo_layout_destroy(&entries));
  check(spargo_context_destroy(&context));
  return EXIT_SUCCESS;
}
