/* The bodies of common/exchange.h. */

BODY int64_t item_of_value(int64_t value, int64_t width) {
  return width == 1 ? value : value / width;
}

BODY void move_items(const struct move_items_arguments *a, int64_t i) {
  int64_t item = item_of_value(i, a->width), part = i - item * a->width;
  int64_t from = a->from ? a->from[item] * a->width + part : i;
  int64_t to = a->to ? a->to[item] * a->width + part : i;
  ((scalar *)a->target)[to] = ((const scalar *)a->source)[from];
}

/* The first of a run of equal targets adds the whole run. */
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
