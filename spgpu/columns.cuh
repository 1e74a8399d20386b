/* The products with a block of columns. Each returns false for a layout that gains nothing from
 * taking them together. */
#pragma once

#include "spgpu/grid.cuh"

bool multiply_csr_columns(backend_stream *stream, const multiply_csr_arguments &a);
bool multiply_slices_columns(backend_stream *stream, const multiply_slices_arguments &a);
bool multiply_diagonals_columns(backend_stream *stream, const multiply_diagonals_arguments &a);

template <typename arguments>
void multiply_columns(backend_stream *stream, const arguments &a,
                      bool (*together)(backend_stream *, const arguments &),
                      void (*alone)(backend_stream *, const arguments *)) {
  if (a.product.columns > 1 && together(stream, a)) return;
  for (int column = 0; column < a.product.columns; column++) {
    arguments one = a;
    one.product = product_columns(&a.product, a.type, column, 1);
    alone(stream, &one);
  }
}

/* Whether a team of so many lanes for each row leaves no team far behind. */
inline bool has_even_rows(const balanced_csr &layout, int lanes) {
  return !layout.hot_count && layout.longest <= 4096 &&
         layout.longest <= MAXIMUM(64 * lanes, 4 * csr_mean_length(&layout.matrix));
}
