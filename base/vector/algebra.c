/* Arithmetic on vectors. Each call is one map. */
#include "base/vector/vector.h"

enum { OPERANDS = 3 };

struct operand {
  const spargo_vector *vector;
  const char *name;
};

/* The operands are the map's vectors, in order. One with no name stands for ones. The first is the
 * output, unless there are sums. */
struct operation {
  const struct map_kind *map;
  struct operand operands[OPERANDS];
  spargo_scalar constants[2];
  int sum_count;
  spargo_scalar *dots;
  double *reals;
};

static const struct operand *first_operand(const struct operation *operation) {
  return operation->operands + !operation->operands[0].name;
}

static spargo_status check(const struct operation *operation) {
  const struct operand *operand = first_operand(operation);
  const spargo_vector *first = operand->vector;
  TRY(vector_check(first, operand->name));
  while (++operand < operation->operands + OPERANDS) {
    if (!operand->name) continue;
    TRY(vector_check_shape(operand->vector, operand->name, first->layout, first->type,
                           first->columns));
    if (!operation->sum_count)
      TRY(vector_check_in_place(operand->vector, operand->name, first, operation->operands->name));
  }
  REQUIRE(operation->map != MAP_extreme || !type_is_complex(first->type),
          "`x` is %s, and complex numbers have no order", type_name(first->type));
  TRY(scalar_check(operation->constants[0], first->type, "alpha"));
  TRY(scalar_check(operation->constants[1], first->type, "beta"));
  REQUIRE(!operation->sum_count || operation->dots || operation->reals, "`results` is null");
  return SPARGO_SUCCESS;
}

static double real_result(const struct operation *operation, const spargo_scalar *sums) {
  if (operation->map == MAP_norm_2) return norm_from_sums(sums);
  if (operation->map == MAP_extreme)
    return sums->re == 0 ? 0 : operation->constants[0].re * sums->re;
  return sums->re < 0 ? 0 : sums->re;
}

static spargo_status run(const struct operation *operation) {
  const spargo_vector *shape = first_operand(operation)->vector;
  REQUIRE(shape, "the vector `%s` is null", first_operand(operation)->name);
  spargo_context *context = context_of(shape);
  ENTER(context);
  enum reduction reduction =
      operation->map == MAP_norm_maximum || operation->map == MAP_extreme ? KEEP_LARGEST : ADD;
  int first_sums = MINIMUM(MAP_COLUMNS, shape->columns) * operation->sum_count;
  spargo_status refusal = check(operation);
  if (refusal) return first_sums ? sums_abandon(context, first_sums, reduction, refusal) : refusal;
  for (int first = 0; first < shape->columns; first += MAP_COLUMNS) {
    struct map_arguments map = {.name = operation->map,
                                .type = shape->type,
                                .count = shape->layout->local_size,
                                .columns = MINIMUM(MAP_COLUMNS, shape->columns - first),
                                .constants = {operation->constants[0], operation->constants[1]},
                                .sums = sums_on_host(context),
                                .sum_count = operation->sum_count};
    for (int k = 0; k < OPERANDS; k++) {
      if (!operation->operands[k].name) continue;
      map.vectors[k] = vector_column(operation->operands[k].vector, first);
      map.strides[k] = operation->operands[k].vector->stride;
    }
    map_launch(context, map);
    if (!map.sum_count) continue;
    TRY(sums_collect(context, map.columns * map.sum_count, reduction));
    for (int i = 0; i < map.columns; i++) {
      const spargo_scalar *sums = map.sums + i * map.sum_count;
      if (operation->dots) operation->dots[first + i] = *sums;
      if (operation->reals) operation->reals[first + i] = real_result(operation, sums);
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
  DEFAULT_FLOATING_POINT;
  const struct map_kind *map = beta.re == 0 && beta.im == 0 ? MAP_scale : MAP_axpby;
  return run(&(struct operation){map, {{y, "y"}, {x, "x"}}, .constants = {alpha, beta}});
}

spargo_status spargo_vector_multiply(const spargo_vector *x, const spargo_vector *y,
                                     spargo_vector *z) {
  return run(&(struct operation){.map = MAP_multiply, {{z, "z"}, {x, "x"}, {y, "y"}}});
}

spargo_status spargo_vector_divide(const spargo_vector *x, const spargo_vector *y,
                                   spargo_vector *z) {
  return run(&(struct operation){.map = MAP_divide, {{z, "z"}, {x, "x"}, {y, "y"}}});
}

spargo_status spargo_vector_invert(const spargo_vector *x, spargo_vector *y) {
  return run(&(struct operation){.map = MAP_divide, {{y, "y"}, {NULL, NULL}, {x, "x"}}});
}

spargo_status spargo_vector_absolute(const spargo_vector *x, spargo_vector *y) {
  return run(&(struct operation){.map = MAP_absolute, {{y, "y"}, {x, "x"}}});
}

spargo_status spargo_vector_minimum(const spargo_vector *x, double *results) {
  return run(&(struct operation){MAP_extreme, {{x, "x"}}, {{-1, 0}}, 1, .reals = results});
}

spargo_status spargo_vector_maximum(const spargo_vector *x, double *results) {
  return run(&(struct operation){MAP_extreme, {{x, "x"}}, {{1, 0}}, 1, .reals = results});
}

spargo_status spargo_vector_sum(const spargo_vector *x, spargo_scalar *results) {
  return run(
      &(struct operation){MAP_dot, {{NULL, NULL}, {x, "x"}}, .sum_count = 1, .dots = results});
}

spargo_status spargo_vector_dot(const spargo_vector *x, const spargo_vector *y,
                                spargo_scalar *results) {
  return run(&(struct operation){MAP_dot, {{x, "x"}, {y, "y"}}, .sum_count = 1, .dots = results});
}

spargo_status spargo_vector_norm(const spargo_vector *x, spargo_vector_norm_kind norm,
                                 double *results) {
  static const struct map_kind *const maps[] = {MAP_norm_maximum, MAP_norm_1, MAP_norm_2};
  REQUIRE(
      (unsigned)norm < LENGTH_OF(maps),
      "`norm` must be SPARGO_VECTOR_NORM_MAXIMUM, SPARGO_VECTOR_NORM_1 or SPARGO_VECTOR_NORM_2");
  return run(&(struct operation){maps[norm],
                                 {{x, "x"}},
                                 .sum_count = norm == SPARGO_VECTOR_NORM_2 ? NORM_2_SUMS : 1,
                                 .reals = results});
}

spargo_status spargo_vector_copy(const spargo_vector *x, spargo_vector *y) {
  TRY(vector_check(x, "x"));
  TRY(vector_check(y, "y"));
  TRY(vector_check_shape(y, "y", x->layout, y->type, x->columns));
  TRY(vector_check_in_place(x, "x", y, "y"));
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
