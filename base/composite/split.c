/* A field split: block Jacobi or block Gauss-Seidel, with a part for each field's diagonal block.
 */
#include "base/composite/selection.h"

#include <stdio.h>

enum { COMBINE_AUTO, COMBINE_ADDITIVE, COMBINE_MULTIPLICATIVE };

struct split {
  struct sequence sequence;
  int combine;
  struct labelling labelling;
  struct member {
    struct subspace space;
    struct field slot;
    char key[KEY_SIZE];
  } members[MOST_FIELDS];
};

static const struct field settings[] = {
    {.key = "precond.field",
     .type = FIELD_CHOICE,
     .slot = SLOT_PART,
     .initial = "amg",
     .is_numbered = true,
     .help = "What split applies to each field. field0, field1 and so on name one field's."},
    SETTING(struct split, combine, "precond.combine", CHOICE, "auto",
            .choices = "auto|additive|multiplicative",
            .help = "Whether split's fields see the corrections of those before. auto: unless the "
                    "matrix is Hermitian."),
    {.key = NULL}};

static struct selection_of_fields field_alone(const struct split *split, int field) {
  return (struct selection_of_fields){split->labelling, 1U << field};
}

static spargo_status analyse(struct part *part) {
  struct split *split = part->state;
  split->labelling = labelling_of(part->op.rows, part->system.hints);
  REQUIRE(split->labelling.count > 1,
          "%s=split needs two fields or more: give `fields`, or a block size of at most %d",
          part->path, MOST_FIELDS);
  bool is_additive = split->combine == COMBINE_ADDITIVE;
  if (split->combine == COMBINE_AUTO) TRY(part_has_hermitian_system(part, &is_additive));
  if (!is_additive) part->own_traits |= PART_NOT_HERMITIAN;
  TRY(sequence_start(part, matrix_of(part), &split->sequence));
  for (int field = 0; field < split->labelling.count; field++) {
    struct member *member = &split->members[field];
    snprintf(member->key, sizeof member->key, "%s%d", settings->key, field);
    member->slot = *settings;
    member->slot.key = member->key;
    TRY(subspace_select(&member->space, matrix_of(part), field_alone(split, field), 1));
    sequence_add(&split->sequence, &member->space, is_additive);
  }
  return SPARGO_SUCCESS;
}

static spargo_status fill(struct part *part) {
  struct split *split = part->state;
  bool is_additive = split->sequence.corrections->shares_residual;
  for (int field = 0; field < split->labelling.count; field++) {
    struct member *member = &split->members[field];
    struct hints *hints RELEASED = NULL;
    bool keeps_image = !is_additive && field + 1 < split->labelling.count;
    TRY(subspace_project(&member->space, matrix_of(part), keeps_image));
    if (!part->is_new) continue;
    TRY(subspace_restrict_hints(&member->space, part->system.hints, field_alone(split, field),
                                &hints));
    TRY(subspace_add_part(part, &member->space, (struct slot){.field = &member->slot},
                          (struct system){.hints = hints}));
  }
  return SPARGO_SUCCESS;
}

static void release(struct part *part) {
  const struct split *split = part->state;
  for (int field = 0; field < MOST_FIELDS; field++) subspace_release(&split->members[field].space);
}

const struct part_kind split_kind = {.name = "split",
                                     .settings = settings,
                                     .state_size = sizeof(struct split),
                                     .multiplies = true,
                                     .has_adjoint = true,
                                     .analyse = analyse,
                                     .fill = fill,
                                     .prepare = sequence_prepare_part,
                                     .apply = sequence_apply_part,
                                     .release = release};
