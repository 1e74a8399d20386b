/* A format is a cache of a CSR block, laid out for products. Analysis finds what it would cost and
 * allocates little; filling builds it; refreshing gives it new values in place. */
#ifndef SPARGO_BASE_FORMAT_H
#define SPARGO_BASE_FORMAT_H

#include "base/matrix/csr.h"
#include "env/object.h"

/* What the owner of a matrix knows, which may make its format cheaper. */
struct format_hints {
  bool may_round;       /* real singles to halves */
  bool is_unstructured; /* so that no diagonals are worth a look */
  /* A format of the same pattern, whose analysis may serve. It need only outlive the creation. */
  const struct format *twin;
};

struct format {
  struct object object;
  enum format_name name;
  const struct format_calls *calls;
  spargo_type type;
  int64_t block_size;
  struct format_hints hints;
  struct csr source;
  char reason[SPARGO_TEXT_SIZE];

  /* From analysis, which may estimate them from a sample. */
  int64_t bytes; /* that a product reads, besides the vectors and the odd rows */
  int64_t odd_entries;
  int64_t longest;     /* row that one thread takes */
  int64_t saved_bytes; /* of traffic in x, against the other formats */
  int64_t whole_bytes; /* that it would take to leave no row odd, where that is known */

  struct balanced_csr balanced, odd;
  struct slices slices;
  int64_t limit, listed;
  struct diagonals diagonals;
  void *analysis; /* what else filling needs from it */
  void *vendor;
  int32_t *map;      /* to the source's entries, if that was asked for and speeds a refresh */
  int64_t *examples; /* a row of each class of repeated rows */
  int64_t classes;
  struct reordered *reordered;
};

struct format_calls {
  /* May stop early, once the cost is sure to be over the budget. */
  spargo_status (*analyse)(struct format *format, double budget);
  /* `odd` is as in common/matrix/conversion.h, and null for a format that holds every row. */
  spargo_status (*fill)(struct format *format, int64_t *odd);
  /* May be null. Runs once the odd rows are copied. */
  void (*finish)(struct format *format);
  void (*multiply)(const struct format *format, const struct product *product);
  bool has_odd_rows, takes_one_column;
  /* Null for a format that reads the source's own values. Returns whether new values may not fit,
   * in which case the queued work sets `misfit`. */
  bool (*refresh)(struct format *format, int64_t *misfit);
  /* May be null. */
  spargo_status (*keep_map)(struct format *format);
};

extern const struct format_calls csr_calls, hot_columns_calls, slices_calls, tiles_calls,
    diagonals_calls, repeated_rows_calls, cusparse_calls;

struct format_request {
  spargo_context *context;
  spargo_type type;
  int64_t block_size;
  struct format_hints hints;
};

/* Local. The format reads the source's arrays for as long as it lives. */
spargo_status format_create(const struct format_request *request, enum format_name name,
                            const struct csr *source, struct format **format);

/* Local. The same for a square source, which the format renumbers inside its products. The
 * ordering's arrays must outlive it. */
spargo_status format_create_reordered(const struct format_request *request, enum format_name name,
                                      const struct csr *source, struct ordering ordering,
                                      struct format **format);

/* Local. Spends memory on faster refreshes. */
spargo_status format_keep_map(struct format *format);
/* Local, and allocates nothing. Takes up the source's new values, as `refresh` above. After a
 * misfit, products are wrong until a refresh has none. */
bool format_refresh(struct format *format, int64_t *misfit);

void format_multiply(const struct format *format, const struct product *product);

static inline struct cost_model cost_model_of(spargo_context *context) {
  return context->backend->kernels->cost_model(context->stream);
}

/* That a product reads, besides the vectors. Null gives 0. */
int64_t format_bytes(const struct format *format);
/* The model of a product's time, in bytes moved. */
double format_cost(const struct format *format);

spargo_status balanced_cut(struct arena *arena, spargo_type type, const struct csr *matrix,
                           struct balanced_csr *layout);

/* What tiles share with the other slices. The first describes the layout, with the cost that it
 * would have with no padding, and the second finds the widths. */
void slices_describe(struct format *format, enum slice_indexing indexing);
spargo_status slices_measure(struct format *format);
void slices_set_slots(struct format *format, int64_t slots);
void slices_multiply(const struct format *format, const struct product *product);

/* Slices with 32-bit columns serve the vendor's sliced format too. */
spargo_status slices_analyse(struct format *format, double budget);
spargo_status slices_fill(struct format *format, int32_t padding, int64_t *odd);
bool slices_refresh(struct format *format, int64_t *misfit);

/* Analysis looks at about this many of the rows or slices. */
static inline int64_t sample_spacing(int64_t count, int64_t wanted) {
  return MAXIMUM(count / wanted, 1);
}

#endif
