/* The bodies of common/layout/kernels.h. */

BODY int64_t index_at(const void *indices, spargo_type type, int64_t i) {
  return type == SPARGO_INT32 ? ((const int32_t *)indices)[i] : ((const int64_t *)indices)[i];
}

BODY void convert(const struct convert_arguments *a, int64_t i) {
  int64_t from = i * a->source.stride, to = i * a->target.stride;
  const void *source = a->source.data;
  void *target = a->target.data;
  spargo_type type = a->source.type;
  if (type == SPARGO_INT32 || type == SPARGO_INT64) {
    int64_t index = index_at(source, type, from);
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

BODY void make_labels(const struct make_labels_arguments *a, int64_t i) {
  double number = a->numbers[i];
  bool is_label = number >= 0 && number < a->end && number == floor(number);
  int32_t label = a->labels[i] = is_label ? (int32_t)number : a->end;
  atomic_raise(a->seen + label, 1);
  for (int period = 1; period <= LONGEST_LABEL_PERIOD; period++)
    if (label != i % period) atomic_raise(a->seen + a->end + period, 1);
}

/* A position past the end of the list repeats the step's first. */
BODY int64_t position_in(const struct index_list *list, int64_t steps, int64_t i, int k) {
  return i + k * steps < list->length ? i + k * steps : i;
}

BODY void find_outside(const struct find_outside_arguments *a, int64_t i) {
  int64_t found = 0;
  UNROLLED for (int k = 0; k < INDICES_AT_ONCE; k++) {
    int64_t position = position_in(&a->indices, a->count, i, k);
    int64_t index = index_at(a->indices.data, a->indices.type, position);
    if (index < 0 || index >= a->end) found = position + 1;
  }
  if (found) atomic_raise(a->found, found);
}

BODY void permute(const struct permute_arguments *a, int64_t i) {
  scalar values[INDICES_AT_ONCE], *targets[INDICES_AT_ONCE];
  UNROLLED for (int k = 0; k < INDICES_AT_ONCE; k++) {
    int64_t position = position_in(&a->indices, a->count, i, k);
    scalar *spread = (scalar *)a->spread + index_at(a->indices.data, a->indices.type, position);
    scalar *packed = (scalar *)a->packed + position;
    values[k] = *(a->scatter ? packed : spread);
    targets[k] = a->scatter ? spread : packed;
  }
  UNROLLED for (int k = 0; k < INDICES_AT_ONCE; k++) * targets[k] = values[k];
}

BODY void mark_runs(const struct mark_runs_arguments *a, int64_t i) {
  bool ascends = i == 0 || a->keys[i - 1] < a->keys[i];
  if (a->marks) a->marks[i] = ascends;
  if (a->disorder && !ascends) atomic_raise(a->disorder, 1);
}

BODY int64_t item_of_value(int64_t value, int64_t width) {
  return width == 1 ? value : value / width;
}

BODY void move_items(const struct move_items_arguments *a, int64_t i) {
  int64_t item = item_of_value(i, a->width), part = i - item * a->width;
  int64_t from = a->from ? a->from[item] : item, to = a->to ? a->to[item] : item;
  from = a->source_stride ? part * a->source_stride + from : from * a->width + part;
  to = a->target_stride ? part * a->target_stride + to : to * a->width + part;
  ((scalar *)a->target)[to] = ((const scalar *)a->source)[from];
}

/* A segmented sum: the first of a run of equal targets adds the whole run, which needs no atomics.
 */
BODY void add_items(const struct add_items_arguments *a, int64_t i) {
  int64_t item = item_of_value(i, a->width), part = i - item * a->width, index = a->to[item];
  if (item && a->to[item - 1] == index) return;
  for (; item * a->width < a->count && a->to[item] == index; item++) {
    int64_t from = a->from[item] * a->width + part, to = index * a->width + part;
    if (!a->integers)
      ((scalar *)a->target)[to] = ((scalar *)a->target)[to] + ((const scalar *)a->source)[from];
    else if (sizeof(scalar) == sizeof(uint32_t))
      ((uint32_t *)a->target)[to] += ((const uint32_t *)a->source)[from];
    else
      ((uint64_t *)a->target)[to] += ((const uint64_t *)a->source)[from];
  }
}
