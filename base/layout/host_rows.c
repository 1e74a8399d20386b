#include "base/layout/host_rows.h"

#include "env/communication.h"

spargo_status host_rows_copy(struct arena *arena, const spargo_matrix *matrix,
                             struct host_rows *rows) {
  TRY(matrix_check_assembled(matrix));
  REQUIRE(matrix->summary.rows == matrix->summary.cols,
          "only a square matrix has a graph, and this one is %" PRId64 " x %" PRId64,
          matrix->summary.rows, matrix->summary.cols);
  *rows = (struct host_rows){.layout = matrix->op.rows, .entries = matrix->summary.local_entries};
  TRY(HOST_ARRAY(arena, rows->offsets, rows->layout->local_size + 1));
  TRY(HOST_ARRAY(arena, rows->columns, rows->entries));
  TRY(HOST_ARRAY(arena, rows->values, rows->entries));
  return spargo_matrix_get_rows(matrix, spargo_host_array(rows->offsets, SPARGO_INT64),
                                spargo_host_array(rows->columns, SPARGO_INT64),
                                spargo_host_array(rows->values, SPARGO_COMPLEX128));
}

spargo_status host_rows_fetch(struct arena *arena, const struct host_rows *rows, int64_t count,
                              const int64_t *globals, int64_t *entries, struct triplet **triplets) {
  spargo_context *context = arena->context;
  SCRATCH(scratch, context);
  int *owners, *askers;
  int64_t *locals, *asked, total = 0;
  struct route out, back;
  struct triplet *answers;
  TRY(HOST_ARRAY(&scratch, owners, count));
  TRY(HOST_ARRAY(&scratch, locals, count));
  TRY(layout_find_owners(rows->layout, count, globals, owners, locals));
  TRY(route_plan(&scratch, count, owners, &out));
  TRY(route_send(&scratch, &out, sizeof *locals, locals, &asked));

  for (int64_t i = 0; i < out.received; i++)
    total += rows->offsets[asked[i] + 1] - rows->offsets[asked[i]];
  TRY(HOST_ARRAY(&scratch, answers, total));
  TRY(HOST_ARRAY(&scratch, askers, total));
  int asker = 0;
  for (int64_t i = 0, next = 0; i < out.received; i++) {
    while (i >= out.receive_starts[asker] + out.receive_counts[asker]) asker++;
    int64_t row = layout_to_global(rows->layout, asked[i]);
    for (int64_t k = rows->offsets[asked[i]]; k < rows->offsets[asked[i] + 1]; k++, next++) {
      answers[next] = (struct triplet){row, rows->columns[k], rows->values[k]};
      askers[next] = asker;
    }
  }
  TRY(route_plan(&scratch, total, askers, &back));
  *entries = back.received;
  return route_send(arena, &back, sizeof *answers, answers, triplets);
}
