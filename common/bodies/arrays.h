BODY int64_t place_in(const struct strided *array, int64_t i) {
  return array->indices ? array->indices[i] : i * array->stride;
}

BODY void convert(const struct convert_arguments *a, int64_t i) {
  int64_t from = place_in(&a->source, i), to = place_in(&a->target, i);
  const void *source = a->source.data;
  void *target = a->target.data;
  spargo_type type = a->source.type;
  if (type == SPARGO_INT32 || type == SPARGO_INT64) {
    int64_t index =
        type == SPARGO_INT32 ? ((const int32_t *)source)[from] : ((const int64_t *)source)[from];
    if (a->target.type == SPARGO_INT32) ((int32_t *)target)[to] = (int32_t)index;
    if (a->target.type == SPARGO_INT64) ((int64_t *)target)[to] = index;
    return;
  }
  spargo_scalar number = {0, 0};
  if (type == SPARGO_REAL32) number.re = ((const float *)source)[from];
  if (type == SPARGO_REAL64) number.re = ((const double *)source)[from];
  if (type == SPARGO_COMPLEX64) number.re = ((const float *)source)[2 * from];
  if (type == SPARGO_COMPLEX64) number.im = ((const float *)source)[2 * from + 1];
  if (type == SPARGO_COMPLEX128) number = ((const spargo_scalar *)source)[from];
  ((scalar *)target)[to] = (scalar)wide_from(number);
}

BODY void enumerate(const struct enumerate_arguments *a, int64_t i) { a->numbers[i] = i; }

BODY void find_outside(const struct find_outside_arguments *a, int64_t i) {
  if (a->indices[i] < 0 || a->indices[i] >= a->end) atomic_raise(a->found, i + 1);
}
