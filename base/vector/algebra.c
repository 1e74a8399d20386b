/* Arithmetic on vectors. Each call is one map. */
#include "base/vector/vector.h"

struct operand {
  const spargo_vector *vector;
  const char *name;
};

/* The operands are the map's vectors, in order, up to one with no name. */
struct operation {
  enum map_name map;
  struct operand operands[4];
  spargo_scalar constants[2];
  int sum_count;
  spargo_scalar *dots;
  double *norms;
};

static spargo_status check(const struct operation *operation) {
  const spargo_vector *first = operation->operands[0].vector;
  TRY(vector_check(first, operation->operands[0].name));
  for (const struct operand *other = operation->operands + 1; other->name; other++)
    TRY(vector_check_shape(other->vector, other->name, first->layout, first->type, first->columns));
  TRY(scalar_check(operation->constants[0], first->type, "alpha"));
  TRY(scalar_check(operation->constants[1], first->type, "beta"));
  REQUIRE(!operation->sum_count || operation->dots || operation->norms, "`results` is null");
  return SPARGO_SUCCESS;
}

static spargo_status run(const struct operation *operation) {
  TRY(check(operation));
  const spargo_vector *shape = operation->operands[0].vector;
  spargo_context *context = context_of(shape);
  ENTER(context);
  for (int first = 0; first < shape->columns; first += MAP_COLUMNS) {
    struct map_arguments map = {.name = operation->map,
                                .type = shape->type,
                                .count = shape->layout->local_size,
                                .columns = MINIMUM(MAP_COLUMNS, shape->columns - first),
                                .constants = {operation->constants[0], operation->constants[1]},
                                .sums = sums_on_host(context),
                                .sum_count = operation->sum_count};
    for (int k = 0; operation->operands[k].name; k++) {
      map.vectors[k] = vector_column(operation->operands[k].vector, first);
      map.strides[k] = operation->operands[k].vector->stride;
    }
    map_launch(context, map);
    if (!map.sum_count) continue;
    TRY(sums_collect(context, map.columns * map.sum_count,
                     map.name == MAP_norm_maximum ? KEEP_LARGEST : ADD));
    for (int i = 0; i < map.columns; i++) {
      const spargo_scalar *sums = map.sums + i * map.sum_count;
      if (operation->dots) operation->dots[first + i] = *sums;
      if (operation->norms)
        operation->norms[first + i] = map.name == MAP_norm_2 ? norm_from_sums(sums) : sums->re;
    }
  }
  return context_check(context);
}

spargo_status spargo_vector_fill(spargo_vector *x, spargo_scalar value) {
  return run(&(struct operation){MAP_fill, {{x, "x"}}, .constants = {value}});
}

spargo_status spargo_vector_scale(spargo_vector *x, spargo_scalar alpha) {
  return run(&(struct operation){MAP_scale, {{x, "x"}, {x, "x"}}, .constants = {alpha}});
}

spargo_status spargo_vector_axpby(spargo_scalar alpha, const spargo_vector *x, spargo_scalar beta,
                                  spargo_vector *y) {
  enum map_name map = beta.re == 0 && beta.im == 0 ? MAP_scale : MAP_axpby;
  return run(&(struct operation){map, {{y, "y"}, {x, "x"}}, .constants = {alpha, beta}});
}

spargo_status spargo_vector_multiply(const spargo_vector *x, const spargo_vector *y,
                                     spargo_vector *z) {
  return run(&(struct operation){.map = MAP_multiply, {{z, "z"}, {x, "x"}, {y, "y"}}});
}

spargo_status spargo_vector_dot(const spargo_vector *x, const spargo_vector *y,
                                spargo_scalar *results) {
  return run(&(struct operation){MAP_dot, {{x, "x"}, {y, "y"}}, .sum_count = 1, .dots = results});
}

spargo_status spargo_vector_norm(const spargo_vector *x, spargo_norm norm, double *results) {
  static const enum map_name maps[] = {MAP_norm_maximum, MAP_norm_1, MAP_norm_2};
  REQUIRE((unsigned)norm < LENGTH_OF(maps),
          "`norm` must be SPARGO_NORM_MAXIMUM, SPARGO_NORM_1 or SPARGO_NORM_2");
  return run(&(struct operation){
      maps[norm], {{x, "x"}}, .sum_count = norm == SPARGO_NORM_2 ? 3 : 1, .norms = results});
}

spargo_status spargo_vector_copy(const spargo_vector *x, spargo_vector *y) {
  TRY(vector_check(x, "x"));
  TRY(vector_check(y, "y"));
  TRY(vector_check_shape(y, "y", x->layout, y->type, x->columns));
  REQUIRE(type_is_complex(y->type) || !type_is_complex(x->type),
          "`x` is complex, and would lose its imaginary parts as %s", type_name(y->type));
  spargo_context *context = context_of(x);
  ENTER(context);
  int64_t size = x->layout->local_size;
  bool gapless = x->stride == size && y->stride == size;
  for (int column = 0; x != y && column < (gapless ? 1 : x->columns); column++)
    TRY(array_copy(context, gapless ? size * x->columns : size,
                   spargo_device_array(vector_column(x, column), x->type), 1,
                   spargo_device_array(vector_column(y, column), y->type)));
  return context_check(context);
}
