#ifndef SPARGO_BASE_VECTOR_H
#define SPARGO_BASE_VECTOR_H

#include "base/layout/layout.h"
#include "base/vector/map.h"
#include "spargo/vector.h"

struct spargo_vector {
  struct object object;
  spargo_layout *layout;
  spargo_type type;
  int columns;
  int64_t stride;
  void *data;
  bool lent;
};

static inline void *vector_column(const spargo_vector *vector, int column) {
  return element_at(vector->data, vector->type, column * vector->stride);
}

/* Collective. */
spargo_status vector_create(spargo_layout *layout, spargo_type type, int columns,
                            spargo_vector **vector);

spargo_status scalar_type_check(spargo_type type);
/* Collective. Refuses a new object whose type or number of columns differs between ranks. */
spargo_status shape_compare(spargo_context *context, spargo_type type, int columns);
/* Refuses an imaginary part where the type has none. */
spargo_status scalar_check(spargo_scalar number, spargo_type type, const char *name);

/* Refuses a vector that is null or lent. */
spargo_status vector_check(const spargo_vector *vector, const char *name);
/* Also one of another shape. */
spargo_status vector_check_shape(const spargo_vector *vector, const char *name,
                                 const spargo_layout *layout, spargo_type type, int columns);
/* The input and output of a map between two layouts, which must not overlap. */
spargo_status vector_check_pair(const spargo_vector *input, const char *input_name,
                                const spargo_layout *input_layout, const spargo_vector *output,
                                const char *output_name, const spargo_layout *output_layout,
                                spargo_type type);
/* Those of a map entry by entry, which may also be the same entries. */
spargo_status vector_check_in_place(const spargo_vector *input, const char *input_name,
                                    const spargo_vector *output, const char *output_name);

#endif
