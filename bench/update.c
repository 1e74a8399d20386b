/* Times new values for a matrix beside its products, on one rank, and prints JSON.
 * Usage: update FILE [SETTINGS], where the settings are the context's and the matrix's. */
#include "bench/timing.h"

enum { CALLS_IN_A_BATCH = 10 };

struct operands {
  spargo_context *context;
  spargo_matrix *matrix;
  spargo_vector *x, *y;
  int64_t entries;
  spargo_array offsets, columns, values; /* in backend memory */
};

static spargo_status multiply(const struct operands *o) {
  return spargo_matrix_multiply(o->matrix, SPARGO_NO_TRANSPOSE, spargo_real(1), o->x,
                                spargo_real(0), o->y);
}

static spargo_status set_values(const struct operands *o) {
  return spargo_matrix_set_values(o->matrix, o->entries, o->values);
}

static spargo_status give_back(const struct operands *o) {
  spargo_array slots;
  check(spargo_matrix_borrow(o->matrix, &slots));
  return spargo_matrix_give_back(o->matrix);
}

static spargo_status assemble(const struct operands *o) {
  check(spargo_matrix_insert_rows(o->matrix, o->offsets, o->columns, o->values));
  return spargo_matrix_assemble(o->matrix);
}

static void print_seconds(const char *name, spargo_status (*run)(const struct operands *),
                          const struct operands *o) {
  printf(",\n \"%s_seconds\": %.6e", name, seconds_for(o->context, CALLS_IN_A_BATCH, run, o));
}

static spargo_array allocate(spargo_context *context, int64_t count, spargo_type type) {
  void *data;
  int64_t size = type == SPARGO_COMPLEX128 ? 16 : 8;
  check(spargo_memory_allocate(context, count * size, &data));
  return spargo_device_array(data, type);
}

/* Leaves the file's rows in backend memory, and a matrix that is still empty. */
static void load(const char *path, struct operands *o) {
  spargo_matrix *read;
  spargo_layout *rows, *columns;
  spargo_type type;
  int64_t row_count;
  check(spargo_matrix_read(o->context, path, "format=csr", &read));
  check(spargo_matrix_get_shape(read, &rows, &columns, &type));
  check(spargo_layout_get_sizes(rows, &row_count, NULL, NULL));
  o->entries = integer_of(spargo_matrix_report(read), "entries");
  o->offsets = allocate(o->context, row_count + 1, SPARGO_INT64);
  o->columns = allocate(o->context, o->entries, SPARGO_INT64);
  o->values = allocate(o->context, o->entries, type);
  check(spargo_matrix_get_rows(read, o->offsets, o->columns, o->values));
  check(spargo_matrix_create(rows, columns, type, "updates=yes", &o->matrix));
  check(spargo_matrix_destroy(&read));
}

int main(int argc, char **argv) {
  if (argc < 2) {
    fprintf(stderr, "Usage: update FILE [SETTINGS]\n");
    return 2;
  }
  struct operands o;
  char format[SPARGO_TEXT_SIZE];
  check(spargo_context_create_serial(argc > 2 ? argv[2] : "", &o.context));
  load(argv[1], &o);
  check(assemble(&o));
  check(spargo_matrix_create_vectors(o.matrix, &o.x, &o.y));
  check(spargo_vector_fill(o.x, spargo_real(1.1)));
  check(spargo_report_get_text(spargo_matrix_report(o.matrix), "format", sizeof format, format));
  printf("{\"entries\": %lld, \"format\": \"%s\"", (long long)o.entries, format);
  print_seconds("product", multiply, &o);
  print_seconds("set_values", set_values, &o);
  print_seconds("give_back", give_back, &o);
  check(spargo_matrix_configure(o.matrix, "updates=no"));
  print_seconds("give_back_without_maps", give_back, &o);
  print_seconds("insert_and_assemble", assemble, &o);
  if (spargo_matrix_configure(o.matrix, "format=cusparse_csr reorder=none") == SPARGO_SUCCESS)
    print_seconds("cusparse_csr_product", multiply, &o);
  printf("}\n");
  check(spargo_vector_destroy(&o.x));
  check(spargo_vector_destroy(&o.y));
  check(spargo_matrix_destroy(&o.matrix));
  check(spargo_context_destroy(&o.context));
  return EXIT_SUCCESS;
}
