/* Times each vector call in double precision beside a plain copy, and prints JSON.
 * Usage: vectors [ENTRIES [SETTINGS]] */
#include "bench/timing.h"

enum { MANY_COLUMNS = 8, CALLS_IN_A_BATCH = 20 };

struct operands {
  spargo_context *context;
  spargo_stream *stream;
  int64_t rows, bytes;
  spargo_vector *x, *y, *z;
  void *source, *target, *indices; /* in backend memory */
};

static spargo_scalar dots[MANY_COLUMNS];
static double norms[MANY_COLUMNS];

#define INDICES spargo_device_array(o->indices, SPARGO_INT32)
#define VALUES(pointer) spargo_device_array(o->pointer, SPARGO_REAL64)

/* Name, vectors read or written, index arrays read, and the call. No call lets its values grow. */
#define CALLS(X)                                                                                   \
  X(fill, 1, 0, spargo_vector_fill(o->z, spargo_real(1.1)))                                        \
  X(scale, 2, 0, spargo_vector_scale(o->y, spargo_real(-0.999)))                                   \
  X(copy, 2, 0, spargo_vector_copy(o->x, o->z))                                                    \
  X(axpby, 3, 0, spargo_vector_axpby(spargo_real(0.3), o->x, spargo_real(0.7), o->y))              \
  X(multiply, 3, 0, spargo_vector_multiply(o->x, o->y, o->z))                                      \
  X(dot, 2, 0, spargo_vector_dot(o->x, o->y, dots))                                                \
  X(norm_1, 1, 0, spargo_vector_norm(o->x, SPARGO_VECTOR_NORM_1, norms))                           \
  X(norm_2, 1, 0, spargo_vector_norm(o->x, SPARGO_VECTOR_NORM_2, norms))                           \
  X(norm_maximum, 1, 0, spargo_vector_norm(o->x, SPARGO_VECTOR_NORM_MAXIMUM, norms))               \
  X(gather, 2, 1, spargo_vector_gather(o->x, o->rows, INDICES, VALUES(target)))                    \
  X(scatter, 2, 1, spargo_vector_scatter(o->z, o->rows, INDICES, VALUES(source)))

#define DEFINE(name, vectors, index_arrays, call)                                                  \
  static spargo_status call_##name(const struct operands *o) { return call; }
CALLS(DEFINE)

#define LIST(name, vectors, index_arrays, call) {#name, vectors, index_arrays, call_##name},
static const struct call {
  const char *name;
  int vectors, index_arrays;
  spargo_status (*run)(const struct operands *);
} calls[] = {CALLS(LIST){.name = NULL}};

static spargo_status plain_copy(const struct operands *o) {
  return spargo_memory_copy_async(o->stream, o->target, o->source, o->bytes);
}

/* Random values, since a device may move constant ones faster, and indices in order. */
static void create_arrays(struct operands *o, int64_t entries) {
  void *staged;
  o->bytes = entries * (int64_t)sizeof(double);
  check(spargo_memory_allocate_pinned(o->context, o->bytes, &staged));
  check(spargo_memory_allocate(o->context, o->bytes, &o->source));
  check(spargo_memory_allocate(o->context, o->bytes, &o->target));
  check(spargo_memory_allocate(o->context, o->bytes / 2, &o->indices));
  for (int64_t i = 0; i < entries; i++) ((double *)staged)[i] = 0.5 + drand48();
  check(spargo_memory_copy(o->context, o->source, staged, o->bytes));
  for (int32_t i = 0; i < entries; i++) ((int32_t *)staged)[i] = i;
  check(spargo_memory_copy(o->context, o->indices, staged, o->bytes / 2));
  check(spargo_memory_free(o->context, staged));
}

static void print_calls(struct operands *o, int64_t entries, int columns, const char *separator) {
  spargo_layout *layout;
  spargo_vector **vectors[] = {&o->x, &o->y, &o->z};
  o->rows = entries / columns;
  check(spargo_layout_create(o->context, o->rows, 1, &layout));
  for (int i = 0; i < 3; i++) {
    check(spargo_vector_create(layout, SPARGO_REAL64, columns, vectors[i]));
    check(spargo_vector_set_values(*vectors[i], VALUES(source)));
  }
  for (const struct call *call = calls; call->name; call++, separator = ",") {
    long long bytes = o->rows * (call->vectors * columns * 8 + call->index_arrays * 4);
    printf("%s\n{\"call\": \"%s\", \"columns\": %d, \"bytes\": %lld, \"seconds\": %.6e}", separator,
           call->name, columns, bytes, seconds_for(o->context, CALLS_IN_A_BATCH, call->run, o));
  }
  for (int i = 0; i < 3; i++) check(spargo_vector_destroy(vectors[i]));
  check(spargo_layout_destroy(&layout));
}

int main(int argc, char **argv) {
  long long entries = argc > 1 ? strtoll(argv[1], NULL, 10) : 1 << 24;
  if (entries < MANY_COLUMNS || entries > INT32_MAX) {
    fprintf(stderr, "Usage: vectors [ENTRIES [SETTINGS]], with 8 to 2^31 - 1 entries\n");
    return 2;
  }
  struct operands o;
  check(spargo_context_create_serial(argc > 2 ? argv[2] : "", &o.context));
  check(spargo_context_get_stream(o.context, &o.stream));
  create_arrays(&o, entries);
  printf("{\"entries\": %lld, \"copy_gb_s\": %.6e, \"results\": [", entries,
         2e-9 * (double)o.bytes / seconds_for(o.context, CALLS_IN_A_BATCH, plain_copy, &o));
  print_calls(&o, entries, 1, "");
  print_calls(&o, entries, MANY_COLUMNS, ",");
  printf("]}\n");
  check(spargo_context_destroy(&o.context));
  return EXIT_SUCCESS;
}
