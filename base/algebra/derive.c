#include "base/algebra/derive.h"

static spargo_status insert_converted(spargo_matrix *copy, struct placed_csr block) {
  SCRATCH(scratch, context_of(copy));
  TRY(array_fetch(&scratch, block.csr.entries, spargo_device_array(block.csr.values, block.type), 1,
                  copy->op.type, SPARGO_DEVICE, &block.csr.values));
  block.type = copy->op.type;
  return matrix_insert_csr(copy, block, EVERY_ENTRY);
}

spargo_status derive_copy(const spargo_matrix *matrix, spargo_layout *rows, spargo_layout *columns,
                          spargo_type type, spargo_matrix **copy) {
  const struct storage *storage = &matrix->storage;
  TRY(matrix_create_plain(rows, columns, type, copy));
  TRY(insert_converted(*copy, matrix_place_block(matrix, &storage->local)));
  if (storage->halo) TRY(insert_converted(*copy, matrix_place_block(matrix, &storage->remote)));
  return matrix_assemble(*copy);
}

spargo_status derive_laid_out(const spargo_matrix *matrix, spargo_layout *rows,
                              spargo_layout *columns, spargo_matrix **result) {
  if (!layouts_match(matrix->op.rows, rows) || !layouts_match(matrix->op.columns, columns))
    return derive_copy(matrix, rows, columns, matrix->op.type, result);
  *result = object_retain(matrix);
  return SPARGO_SUCCESS;
}

spargo_status derive_sum(spargo_scalar alpha, const spargo_matrix *a, spargo_scalar beta,
                         const spargo_matrix *b, spargo_matrix *result) {
  SCRATCH(scratch, context_of(a));
  spargo_matrix *beside RELEASED = NULL;
  TRY(derive_laid_out(b, a->op.rows, a->op.columns, &beside));
  struct term terms[2];
  for (int i = 0; i < LENGTH_OF(terms); i++) {
    struct blocks blocks = blocks_of(i ? beside : a);
    struct term remote = {blocks.remote, blocks.local.columns, true, i ? beta : alpha};
    terms[i] = (struct term){blocks.local, 0, true, remote.factor};
    TRY(matrix_insert_term(result, &remote, &blocks.frame, SPARGO_NO_TRANSPOSE));
  }
  struct csr local;
  TRY(csr_add(&scratch, a->op.type, terms, &local));
  return matrix_complete(result, &scratch, &local);
}

spargo_status derive_filtered(const spargo_matrix *a, struct filter filter, spargo_matrix *result) {
  SCRATCH(scratch, context_of(a));
  struct blocks blocks = blocks_of(a);
  struct combination kept = blocks_joined(&blocks);
  struct strip strip = {.ghosts = ghosts_of(a)};
  kept.filter = filter;
  kept.filter.frame = blocks.frame;
  TRY(csr_combine(&scratch, a->op.type, &kept, &strip.csr));
  return matrix_from_strip(result, &scratch, &strip);
}

spargo_status derive_transpose_in_blocks(const spargo_matrix *a, spargo_transpose transpose,
                                         struct block_shape shape, spargo_matrix *result) {
  if (!transpose) return derive_filtered(a, (struct filter){.drops = false}, result);
  SCRATCH(scratch, context_of(a));
  struct blocks blocks = blocks_of(a);
  struct csr local;
  TRY(matrix_insert_term(result, &(struct term){blocks.remote, .shift = blocks.local.columns},
                         &blocks.frame, transpose));
  TRY(csr_transpose_in_blocks(&scratch, a->op.type, &blocks.local,
                              transpose == SPARGO_CONJUGATE_TRANSPOSE, shape, &local));
  return matrix_complete(result, &scratch, &local);
}

spargo_status derive_transposed(const spargo_matrix *matrix, spargo_transpose transpose,
                                spargo_matrix **result) {
  const spargo_operator *op = &matrix->op;
  TRY(matrix_create_plain(transpose ? op->columns : op->rows, transpose ? op->rows : op->columns,
                          op->type, result));
  return derive_transpose(matrix, transpose, *result);
}

/* A's ghost columns name the rows of B that this rank lacks. */
static spargo_status fetch_operands(struct arena *arena, const spargo_matrix *a,
                                    const spargo_matrix *b, struct strip *left,
                                    struct strip *right) {
  TRY(matrix_own_rows(arena, a, left));
  return matrix_fetch_rows(arena, b, left->ghosts.host.count, left->ghosts.host.globals, right);
}

spargo_status derive_product_in_blocks(const spargo_matrix *a, const spargo_matrix *b,
                                       struct product_shape shape, spargo_matrix *result) {
  SCRATCH(scratch, context_of(a));
  spargo_matrix *beside RELEASED = NULL;
  struct strip left, right;
  TRY(derive_laid_out(b, a->op.columns, b->op.columns, &beside));
  TRY(fetch_operands(&scratch, a, beside, &left, &right));
  struct strip product = {.ghosts = right.ghosts};
  TRY(csr_product_in_blocks(&scratch, a->op.type, &left.csr, &right.csr, shape, &product.csr));
  return matrix_from_strip(result, &scratch, &product);
}

spargo_status update_product_in_blocks(const spargo_matrix *a, const spargo_matrix *b,
                                       struct product_shape shape, spargo_matrix **product) {
  if (*product) return matrix_refresh_product(a, b, shape, *product);
  TRY(matrix_create_plain(a->op.rows, b->op.columns, a->op.type, product));
  return derive_product_in_blocks(a, b, shape, *product);
}

spargo_status derive_product_values(struct arena *arena, const spargo_matrix *a,
                                    const spargo_matrix *b, struct product_shape shape,
                                    struct blocks *c) {
  spargo_context *context = arena->context;
  SCRATCH(scratch, context);
  spargo_type type = a->op.type;
  spargo_matrix *beside RELEASED = NULL;
  struct strip left, right;
  TRY(derive_laid_out(b, a->op.columns, b->op.columns, &beside));
  TRY(fetch_operands(&scratch, a, beside, &left, &right));
  TRY(BACKEND_VALUES(arena, c->local.values, c->local.entries + c->remote.entries, type));
  c->remote.values = element_at(c->local.values, type, c->local.entries);
  TRY(csr_product_values_in_blocks(context, type, &left.csr, &right.csr, shape, &c->local));
  if (!c->remote.entries) return SPARGO_SUCCESS;

  struct csr renumbered = right.csr;
  struct frame frame = {.columns = c->frame.columns, .ghosts = right.ghosts.backend};
  renumbered.columns = c->frame.ghosts.count + 1;
  TRY(BACKEND_ARRAY(&scratch, renumbered.indices, renumbered.entries));
  LAUNCH(context, renumber_ghosts, .count = renumbered.entries, .indices = right.csr.indices,
         .frame = frame, .wanted = c->frame.ghosts, .renumbered = renumbered.indices);
  return csr_product_values(context, type, &left.csr, &renumbered, &c->remote);
}

spargo_status derive_galerkin(const spargo_matrix *a, const spargo_matrix *p,
                              spargo_transpose transpose, spargo_matrix *result) {
  spargo_matrix *restriction RELEASED = NULL, *half RELEASED = NULL;
  TRY(derive_transposed(p, transpose, &restriction));
  TRY(matrix_create_plain(a->op.rows, p->op.columns, a->op.type, &half));
  TRY(derive_product(a, p, half));
  return derive_product(restriction, half, result);
}

/* Rows that the rank owns never leave the backend. */
spargo_status derive_rows(const spargo_matrix *a, const int64_t *wanted, spargo_matrix *result) {
  SCRATCH(scratch, context_of(a));
  int64_t count = result->op.rows->local_size, *picks, *foreign, foreign_count = 0;
  TRY(HOST_ARRAY(&scratch, picks, count));
  TRY(HOST_ARRAY(&scratch, foreign, count));
  for (int64_t i = 0; i < count; i++) {
    picks[i] = numbering_to_local(&a->op.rows->owned, wanted[i]);
    if (picks[i] >= 0) continue;
    picks[i] = a->op.rows->local_size + foreign_count;
    foreign[foreign_count++] = wanted[i];
  }
  struct strip strip;
  TRY(matrix_fetch_rows(&scratch, a, foreign_count, foreign, &strip));
  struct combination chosen = {count, strip.csr.columns, .terms[0].matrix = strip.csr};
  TRY(UPLOAD(&scratch, chosen.picks, picks, count));
  TRY(csr_combine(&scratch, a->op.type, &chosen, &strip.csr));
  return matrix_from_strip(result, &scratch, &strip);
}
