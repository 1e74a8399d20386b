/* Builds the tree of parts, keeps it up to date, and applies it. */
#include "base/part/relaxation.h"

#include "env/communication.h"

#include <stdio.h>
#include <string.h>

/* NOLINTBEGIN(misc-no-recursion): over a tree whose depth the length of a key bounds */

static spargo_status prepare_tree(struct part *part, bool adjoint) {
  if (matrix_of(part) && (part->slot.sweeps || part->kind->multiplies))
    TRY(matrix_prepare(matrix_of(part), adjoint));
  for (struct part *child = part->first_child; child; child = child->next_sibling)
    TRY(prepare_tree(child, adjoint));
  if (part->kind->prepare) TRY(part->kind->prepare(part, adjoint));
  /* A recorded `apply` may hold products with the system. */
  part->op.version = part->changes + part->system.op->version;
  return SPARGO_SUCCESS;
}

static spargo_status prepare(void *owner, bool adjoint) {
  struct part *part = owner;
  if (adjoint && part->traits & PART_NO_ADJOINT)
    return FAIL(SPARGO_UNSUPPORTED, "%s=%s has no adjoint%s", part->path, part->kind->name,
                part->traits & PART_VARIES ? ", since it varies from one application to the next"
                                           : "");
  spargo_status status = prepare_tree(part, adjoint);
  if (!adjoint || part->has_prepared_adjoint) return status;
  TRY(ranks_agree(context_of(part), status));
  part->has_prepared_adjoint = true;
  return SPARGO_SUCCESS;
}

static spargo_status apply(void *owner, const struct request *request) {
  struct part *part = owner;
  double start = part_start_timing(part);
  spargo_status status = part->kind->apply(part, request);
  part_end_timing(part, start);
  return status;
}

spargo_status part_allocate_columns(const struct part *part, struct arena *arena, int64_t rows,
                                    spargo_type type, void **vector) {
  void *columns;
  TRY(BACKEND_VALUES(arena, columns, block_length(part->columns, rows), type));
  *vector = columns;
  return SPARGO_SUCCESS;
}

static void declare_columns(struct part *part) {
  const struct part_kind *kind = part->kind;
  part->op.most_columns = !kind->takes_columns ? 1 : kind->widen ? part->columns : ANY_COLUMNS;
}

static spargo_status allocate_wider(struct part *part) {
  if (part->slot.sweeps || part->kind->multiplies)
    TRY(matrix_widen(matrix_of(part), part->columns));
  if (part->change)
    TRY(part_allocate_columns(part, &part->kept, rows_of(part), part->op.type, &part->change));
  return part->kind->widen ? part->kind->widen(part) : SPARGO_SUCCESS;
}

static spargo_status widen(void *owner, int columns) {
  struct part *part = owner;
  int before = part->columns;
  if (columns <= before || before == BLOCK_COLUMNS) return SPARGO_SUCCESS;
  for (struct part *child = part->first_child; child && part->kind->widen;
       child = child->next_sibling)
    TRY(widen(child, columns));
  part->columns = block_width(columns);
  spargo_status status = ranks_agree(context_of(part), allocate_wider(part));
  if (status) part->columns = before;
  declare_columns(part);
  return status;
}

static const struct operator_calls part_calls = {
    .prepare = prepare, .widen = widen, .apply = apply};

void part_destroy_child(struct part **child) {
  if (!*child) return;
  struct part *ending = *child, **link = &ending->parent->first_child;
  *child = NULL;
  while (*link != ending) link = &(*link)->next_sibling;
  *link = ending->next_sibling;
  object_release(ending);
}

/* Leaves the part as it was before it had a kind. */
static void dismantle(struct part *part) {
  while (part->first_child) {
    struct part *child = part->first_child;
    part_destroy_child(&child);
  }
  if (part->state && part->kind && part->kind->release) part->kind->release(part);
  arena_release(&part->filled);
  arena_release(&part->kept);
  part->kind = NULL;
  part->state = part->change = part->op.diagonal = NULL;
  part->readings.count = 0;
  part->hermitian_wanted.is_made = part->hermitian_system.is_made = part->singular.is_made = false;
  part->op.is_identity = part->is_empty = part->is_outgrown = part->sees_contrast = false;
  part->contrast = 0;
}

static void finalize(void *object) {
  struct part *part = object;
  dismantle(part);
  operator_keep(&part->system.op, NULL);
  object_release(part->system.hints);
  operator_finalize(&part->op);
}

/* A key that has chosen an ancestor is not inherited, or precond.smoother=amg would nest for ever.
 */
static const struct setting *choosing_entry(const struct part *part) {
  const struct setting *entry = settings_tree_look_up(
      part->scope->settings, part->parent ? part->parent->path : "", part->slot.field);
  for (const struct part *above = part->parent; entry && above; above = above->parent)
    if (!strcmp(entry->key, above->chosen_by)) return NULL;
  return entry;
}

static const struct part_kind *choose_kind(struct part *part) {
  const struct setting *entry = choosing_entry(part);
  const char *name = entry ? entry->value : "auto";
  snprintf(part->chosen_by, sizeof part->chosen_by, "%s", entry ? entry->key : "");
  part->is_named = strcmp(name, "auto") != 0;
  if (!part->is_named)
    name = part->slot.automatic ? part->slot.automatic : part->slot.field->initial;
  return part->scope->find_kind(part->slot.field->slot, name);
}

static bool is_hermitian_wanted(const struct part *part) {
  while (part->parent && part->slot.hermitian == HERMITIAN_AS_PARENT) part = part->parent;
  return part->parent ? part->slot.hermitian == HERMITIAN_WANTED : part->scope->wants_hermitian;
}

bool part_must_be_hermitian(struct part *part) {
  part->hermitian_wanted = (struct assumption){.is_made = true, .holds = is_hermitian_wanted(part)};
  return part->hermitian_wanted.holds;
}

static spargo_status find_hermitian_system(const struct part *part, bool *hermitian) {
  *hermitian = is_hermitian_wanted(part);
  if (*hermitian) return SPARGO_SUCCESS;
  TRY(matrix_inspect(matrix_of(part)));
  *hermitian = matrix_of(part)->properties.suits_cg;
  return SPARGO_SUCCESS;
}

spargo_status part_has_hermitian_system(struct part *part, bool *hermitian) {
  TRY(find_hermitian_system(part, hermitian));
  part->hermitian_system = (struct assumption){.is_made = true, .holds = *hermitian};
  return SPARGO_SUCCESS;
}

bool part_may_be_singular(struct part *part) {
  const struct part *above = part;
  while (above->parent && !above->system.may_be_singular) above = above->parent;
  if (above->system.may_be_singular) return true;
  part->singular = (struct assumption){.is_made = true, .holds = part->scope->may_be_singular};
  return part->singular.holds;
}

/* Ranks do not keep in step within their subdomains. */
spargo_status part_poll(const struct part *part, double seconds) {
  const double long_wait = 0.2;
  const struct scope *scope = part->scope;
  bool is_heard = scope->poll && !context_of(part)->is_subdomain && seconds >= long_wait;
  return is_heard ? scope->poll(scope->solver) : SPARGO_SUCCESS;
}

spargo_status part_read(struct part *part, const struct field *fields, void *values) {
  return settings_tree_read(part->scope->settings, part->path, fields, values, &part->readings);
}

static bool has_new_values(const struct part *part) {
  return matrix_of(part) && matrix_of(part)->assemblies != part->assemblies;
}

static bool has_new_settings(struct part *part) {
  bool was_named = part->is_named;
  if (choose_kind(part) != part->kind || (part->is_empty && part->is_named != was_named) ||
      readings_changed(&part->readings, part->scope->settings, part->path))
    return true;
  for (struct part *child = part->first_child; child; child = child->next_sibling)
    if (child->slot.shapes_parent && has_new_settings(child)) return true;
  if (part->singular.is_made && part->singular.holds != part->scope->may_be_singular) return true;
  return part->hermitian_wanted.is_made &&
         part->hermitian_wanted.holds != is_hermitian_wanted(part);
}

static spargo_status find_if_outdated(struct part *part, bool *outdated) {
  *outdated = has_new_settings(part);
  if (*outdated || !part->hermitian_system.is_made ||
      (part->scope->keeps_values && has_new_values(part)))
    return SPARGO_SUCCESS;
  bool hermitian;
  TRY(find_hermitian_system(part, &hermitian));
  *outdated = hermitian != part->hermitian_system.holds;
  return SPARGO_SUCCESS;
}

static spargo_status analyse(struct part *part) {
  dismantle(part);
  const struct part_kind *kind = part->kind = choose_kind(part);
  REQUIRE(matrix_of(part) || kind->takes_any_operator,
          "%s=%s needs a matrix; give one with spargo_solver_set_preconditioner_matrix, or use "
          "%s=none",
          part->path, kind->name, part->path);
  part->is_new = true;
  part->analyses++;
  part->own_traits = kind->traits | (kind->has_adjoint ? 0 : PART_NO_ADJOINT);
  part->smooths_undamped = kind->smooths_undamped;
  declare_columns(part);
  part->summary.apply_seconds = 0;
  TRY(arena_allocate(&part->kept, MEMORY_HOST, 1, (int64_t)kind->state_size, &part->state));
  TRY(part_read(part, kind->settings, part->state));
  return kind->analyse ? kind->analyse(part) : SPARGO_SUCCESS;
}

static spargo_status fill(struct part *part) {
  arena_release(&part->filled);
  part->op.diagonal = NULL;
  if (part->kind->fill) TRY(part->kind->fill(part));
  part->assemblies = matrix_of(part) ? matrix_of(part)->assemblies : 0;
  part->is_new = false;
  return SPARGO_SUCCESS;
}

/* Children on a rank-local context may differ from rank to rank. */
static spargo_status agree_on_children(const struct part *part, int *flags) {
  if (!part->first_child || context_of(part->first_child) == context_of(part))
    return SPARGO_SUCCESS;
  return ranks_reduce(context_of(part), flags, 1, MPI_INT, MPI_BOR);
}

static spargo_status finish(struct part *part) {
  TRY(ranks_agree(context_of(part), SPARGO_SUCCESS));
  if (part->kind->finish) TRY(part->kind->finish(part));
  part->traits = part->own_traits;
  for (const struct part *child = part->first_child; child; child = child->next_sibling)
    part->traits |= child->traits;
  TRY(agree_on_children(part, &part->traits));
  const struct part *only = part->first_child;
  if (only && !only->next_sibling && only->system.op == part->system.op)
    part->contrast = only->contrast;
  part->op.only_queues = !(part->traits & PART_WAITS);
  part->op.varies = part->traits & PART_VARIES;
  part->op.version = ++part->changes + part->system.op->version;
  part->has_prepared_adjoint = false;
  part_summarize(part->path, part->kind, &part->readings, &part->system, &part->summary);
  return part->slot.sweeps ? smoother_set_up(part) : SPARGO_SUCCESS;
}

static spargo_status update(struct part *part, bool *changed) {
  bool outdated = !part->kind;
  if (!outdated) TRY(find_if_outdated(part, &outdated));
  if (outdated) TRY(analyse(part));
  /* A part that multiplies by its system sees the new values in any case. */
  int any =
      outdated || (has_new_values(part) && (!part->scope->keeps_values || part->kind->multiplies));
  if (any) TRY(fill(part));
  if (part->is_outgrown) {
    outdated = true;
    TRY(analyse(part));
    TRY(fill(part));
  }
  for (struct part *child = part->first_child; child && !outdated; child = child->next_sibling) {
    bool child_changed;
    TRY(part_update(child, &child_changed));
    any |= child_changed;
  }
  TRY(agree_on_children(part, &any));
  *changed = any;
  return any ? finish(part) : SPARGO_SUCCESS;
}

spargo_status part_update(struct part *part, bool *changed) {
  spargo_context *context = context_of(part);
  int64_t bytes = context_whole(context)->live_bytes;
  double start = seconds_now();
  *changed = false;
  TRY(ranks_agree(context, update(part, changed)));
  if (!*changed) return SPARGO_SUCCESS;
  part->summary.bytes += context_whole(context)->live_bytes - bytes;
  part->summary.setup_seconds = seconds_now() - start;
  return SPARGO_SUCCESS;
}

/* NOLINTEND(misc-no-recursion) */

static spargo_status create(const struct scope *scope, struct part *parent, struct slot slot,
                            struct system system, struct part **created) {
  spargo_operator *op = system.op;
  spargo_context *context = context_of(op->owner);
  TRY(object_create(context, sizeof **created, finalize, created));
  struct part *part = *created;
  part->scope = scope;
  part->parent = parent;
  part->columns = parent && parent->kind->widen ? parent->columns : 1;
  if (parent) {
    struct part **link = &parent->first_child;
    while (*link) link = &(*link)->next_sibling;
    *link = part;
  }
  part->slot = slot;
  part->system = system;
  object_retain(op->owner);
  object_retain(system.hints);
  part->kept.context = part->filled.context = context;
  TRY(operator_initialize(&part->op, &part_calls, part, op->columns, op->rows, op->type));
  int length = snprintf(part->path, sizeof part->path, "%s%s%s", parent ? parent->path : "",
                        parent ? "." : "", key_leaf(slot.field->key));
  REQUIRE(length < KEY_SIZE, "the parts under %.40s... are nested too deeply", part->path);
  bool changed;
  return part_update(part, &changed);
}

spargo_status part_create_root(const struct scope *scope, struct slot slot, struct system system,
                               struct part **root) {
  return create(scope, NULL, slot, system, root);
}

spargo_status part_create_child(struct part *parent, struct slot slot, struct system system,
                                struct part **child) {
  return create(parent->scope, parent, slot, system, child);
}

spargo_status part_refuse(const struct part *part, const char *flaw, int64_t row) {
  const spargo_layout *names = part->system.row_names ? part->system.row_names : part->op.rows;
  const struct part *root = part;
  while (root->parent) root = root->parent;
  bool is_block = names->global_size != root->op.rows->global_size && !part->system.row_names;
  /* The setting to change is the one that the caller gave, unless that has other rows. */
  while (part->parent && !part->is_named && context_of(part) == context_of(part->parent) &&
         (part->system.level || part->op.rows == part->parent->op.rows))
    part = part->parent;
  return FAIL(SPARGO_BAD_INPUT,
              "%s=%s meets %s in row %" PRId64 "%s (counting from 0); use %s=ilut, which pivots%s",
              part->path, part->kind->name, flaw, layout_to_global(names, row),
              is_block ? " of its own matrix" : "", part->path,
              is_block && !strcmp(root->kind->name, "split")
                  ? ", or for a saddle point precond=schur"
                  : "");
}

struct part *part_next(const struct part *part) {
  if (part->first_child) return part->first_child;
  while (part && !part->next_sibling) part = part->parent;
  return part ? part->next_sibling : NULL;
}

void part_mark_settings(const struct part *root, bool used[MOST_SETTINGS]) {
  for (const struct part *part = root; part; part = part_next(part)) {
    const struct settings_tree *settings = part->scope->settings;
    const struct setting *entry = choosing_entry(part);
    if (entry) used[entry - settings->entries] = true;
    readings_mark(&part->readings, settings, part->path, used);
  }
}
