/* Reads hypre's IJ matrices and vectors. Each rank of the writer left a file: its first and last
 * row, for a matrix its first and last column, and then an entry to a line. */
#include "base/io/dialect.h"
#include "base/io/file_set.h"
#include "base/io/headings.h"
#include "base/io/reader.h"
#include "base/io/records.h"

/* All of 64 bits, so that the ranks can share headers by a sum. */
struct header {
  int64_t first[2], last[2]; /* row and column. A rank with none has last = first - 1 */
  int64_t offset, body;      /* where the ranges start, and the entries */
  int64_t numbers;           /* of an entry's value; 0 for a pattern, or if there is no entry */
  int64_t starts_in_order;   /* no entry comes before that of the first row */
};

static const int64_t MOST_INDEX = (int64_t)1 << 61;

/* Complex values are like `1.0 , 2.0`. */
static spargo_status has_complex_value(struct input *input, int64_t offset, bool *is_complex) {
  struct span row, word;
  int count = 0;
  input_seek(input, offset);
  TRY(next_row(input, INT64_MAX, &row));
  *is_complex = false;
  for (; count < 6 && take_filled_cell(&row, ' ', &word); count++)
    *is_complex |= count == 3 && *word.begin == ',' && word.end == word.begin + 1;
  *is_complex &= count == 5;
  return SPARGO_SUCCESS;
}

/* hypre's own reader also takes the range of columns from a second line. */
static spargo_status join_second_range(struct input *input, struct leading_row *ranges,
                                       struct leading_row *entry) {
  if (ranges->count != 2 || entry->count != 2 || !entry->is_whole) return SPARGO_SUCCESS;
  struct leading_row second = *entry;
  TRY(read_leading_row(input, &ranges->dialect, entry));
  if (entry->count != 3) return SPARGO_SUCCESS;
  ranges->count = 4;
  ranges->numbers[2] = second.numbers[0];
  ranges->numbers[3] = second.numbers[1];
  ranges->end = second.end;
  return SPARGO_SUCCESS;
}

/* `indices` is 2 for a matrix and 1 for a vector. Sets `*fits` if the text starts as such a file.
 */
static spargo_status read_header(struct input *input, int indices, struct header *header,
                                 bool *fits) {
  struct headings headings;
  struct leading_row ranges, entry;
  *fits = false;
  TRY(pass_headings(input, &headings));
  if (headings.end < 0) return SPARGO_SUCCESS;
  input_seek(input, headings.end);
  TRY(read_leading_row(input, NULL, &ranges));
  if (!ranges.is_whole) return SPARGO_SUCCESS;
  TRY(read_leading_row(input, &ranges.dialect, &entry));
  if (indices == 2) TRY(join_second_range(input, &ranges, &entry));
  if (ranges.count != 2 * (int64_t)indices) return SPARGO_SUCCESS;

  *header = (struct header){.offset = ranges.offset, .body = ranges.end};
  for (int64_t axis = 0; axis < indices; axis++) {
    int64_t first = ranges.numbers[2 * axis], last = ranges.numbers[2 * axis + 1];
    if (first < 0 || last >= MOST_INDEX || last < first - 1) return SPARGO_SUCCESS;
    header->first[axis] = first;
    header->last[axis] = last;
  }
  header->starts_in_order = !entry.count || entry.numbers[0] == header->first[0];
  bool is_complex = false;
  if (indices == 2 && entry.count) TRY(has_complex_value(input, entry.offset, &is_complex));
  header->numbers = is_complex ? 2 : entry.count > indices;
  *fits = is_complex || !entry.count || entry.count == 2 || entry.count == indices + 1;
  return SPARGO_SUCCESS;
}

static int64_t rows_in(const struct header *header) {
  return header->last[0] - header->first[0] + 1;
}

/* Collective. A vector's file is also two plain columns, which it stays if they have the length
 * that is needed, unless both its name and its first line say otherwise. */
static spargo_status tell_from_columns(struct reader *reader, const struct header *header,
                                       bool *known) {
  bool numbered = is_numbered(reader->input.path);
  int64_t lines, needed = reader->vector_rows;
  TRY(count_rows(&reader->input, header->offset, &lines));
  bool fits_columns = lines == needed || (lines == 1 && needed == 2);
  bool fits_range = lines == rows_in(header) + 1 && header->starts_in_order;
  *known = numbered ? fits_range || !fits_columns : fits_range && !fits_columns;
  return SPARGO_SUCCESS;
}

static spargo_status read_member_header(spargo_context *context, const struct file_set *set,
                                        int64_t number, int indices, struct header *header) {
  MEMBER(member, context);
  bool fits;
  TRY(member_open(set, number, &member));
  TRY(read_header(&member.input, indices, header, &fits));
  REQUIRE(fits, "%s does not start like %s, with hypre's line of %d bounds and then entries",
          member.path, set->path, 2 * indices);
  return SPARGO_SUCCESS;
}

/* Collective. Each rank opens only some of the files. */
static spargo_status read_headers(spargo_context *context, const struct file_set *set, int indices,
                                  struct header *headers) {
  for (int64_t number = context->rank; number < set->count; number += context->ranks)
    TRY(read_member_header(context, set, number, indices, &headers[number]));
  int words = (int)(set->count * (int64_t)(sizeof *headers / sizeof(int64_t)));
  return ranks_reduce(context, headers, words, MPI_INT64_T, MPI_SUM);
}

static spargo_status fail_on_gap(const struct file_set *set, int64_t number, int64_t first,
                                 int64_t due) {
  char path[PATH_MAX];
  file_set_name(set, number, path);
  return FAIL(SPARGO_BAD_INPUT,
              "%s starts at row %" PRId64 ", but %" PRId64 " is next after the files before it; it "
              "may be left from another run",
              path, first, due);
}

/* The header that one file with all the entries would have. */
static spargo_status join_headers(const struct file_set *set, const struct header *headers,
                                  struct header *whole) {
  *whole = (struct header){.first = {0, 0}, .last = {-1, -1}};
  for (int64_t number = 0; number < set->count; number++) {
    const struct header *header = &headers[number];
    whole->numbers = MAXIMUM(whole->numbers, header->numbers);
    if (rows_in(header) && rows_in(whole) && header->first[0] != whole->last[0] + 1)
      return fail_on_gap(set, number, header->first[0], whole->last[0] + 1);
    for (int axis = 0; axis < 2; axis++) {
      if (header->last[axis] < header->first[axis]) continue;
      if (whole->last[axis] < 0 || header->first[axis] < whole->first[axis])
        whole->first[axis] = header->first[axis];
      whole->last[axis] = MAXIMUM(whole->last[axis], header->last[axis]);
    }
  }
  for (int axis = 0; axis < 2; axis++)
    REQUIRE(whole->first[axis] <= 1,
            "%s: its %s start at %" PRId64 ", not at 0 or 1; hypre's files for each rank must keep "
            "their endings .00000, .00001 and so on",
            set->path, axis ? "columns" : "rows", whole->first[axis]);
  return SPARGO_SUCCESS;
}

/* Part of a file that this rank reads. */
struct portion {
  int64_t number, part, parts;
};

static spargo_status read_portion(const struct file_set *set, const struct header *headers,
                                  struct portion portion, const struct record_form *form,
                                  struct table *table) {
  MEMBER(member, table->arena->context);
  int64_t limit;
  TRY(member_open(set, portion.number, &member));
  input_seek(&member.input, headers[portion.number].body);
  TRY(input_seek_part(&member.input, INT64_MAX, portion.part, portion.parts, &limit));
  return append_records(&member.input, limit, form, table);
}

/* Deals out whole files, or if they are fewer than the ranks, gives each a group of ranks. Counts
 * the entries that this rank finds in each. */
static spargo_status read_entries(const struct file_set *set, const struct header *headers,
                                  const struct record_form *form, struct table *table,
                                  int64_t *counts) {
  int64_t rank = table->arena->context->rank, ranks = table->arena->context->ranks;
  int64_t slots = MAXIMUM(set->count, ranks);
  int64_t start = share_start(slots, rank, ranks), end = share_start(slots, rank + 1, ranks);
  TRY(table_reserve(table, 0));
  for (int64_t number = 0; number < set->count; number++) {
    int64_t first = share_start(slots, number, set->count);
    int64_t parts = share_start(slots, number + 1, set->count) - first, before = table->count;
    if (first >= end || first + parts <= start) continue;
    struct portion portion = {.number = number, .part = MAXIMUM(start - first, 0), .parts = parts};
    TRY(read_portion(set, headers, portion, form, table));
    counts[number] = table->count - before;
  }
  return SPARGO_SUCCESS;
}

/* Collective. hypre writes every entry of a vector. */
static spargo_status check_lengths(spargo_context *context, const struct file_set *set,
                                   const struct header *headers, int64_t *counts) {
  TRY(ranks_reduce(context, counts, (int)set->count, MPI_INT64_T, MPI_SUM));
  for (int64_t number = 0; number < set->count; number++) {
    if (counts[number] >= rows_in(&headers[number])) continue;
    char path[PATH_MAX];
    file_set_name(set, number, path);
    return FAIL(SPARGO_BAD_INPUT,
                "%s promises %" PRId64 " entries, but has %" PRId64 "; it may have been cut short",
                path, rows_in(&headers[number]), counts[number]);
  }
  return SPARGO_SUCCESS;
}

spargo_status read_hypre(struct reader *reader, bool *known) {
  spargo_context *context = reader->arena.context;
  struct input *input = &reader->input;
  struct table *table = &reader->matrix;
  int indices = reader->wants_vector ? 1 : 2;
  struct header named = {.offset = 0}, whole, *headers;
  TRY(read_header(input, indices, &named, known));
  if (*known && reader->wants_vector) TRY(tell_from_columns(reader, &named, known));
  if (!*known) return SPARGO_SUCCESS;

  struct file_set set;
  int64_t *counts;
  TRY(file_set_find(context, input->path, &set));
  TRY(HOST_ARRAY(&reader->arena, headers, set.count));
  TRY(HOST_ARRAY(&reader->arena, counts, set.count));
  TRY(read_headers(context, &set, indices, headers));
  TRY(join_headers(&set, headers, &whole));
  table->is_complex = whole.numbers == 2;
  TRY(reader_accept_shape(reader, -1, rows_in(&whole), whole.last[1] - whole.first[1] + 1));

  struct record_form form = {.indices = indices,
                             .numbers = (int)whole.numbers,
                             .bases = {whole.first[0], whole.first[1]},
                             .has_complex_comma = table->is_complex,
                             .range_advice = "; the file of a later rank may be missing"};
  if (!table->is_complex)
    TRY(find_record_dialect(input, named.offset, reader->settings.ambiguous_comma, &form.dialect));
  TRY(read_entries(&set, headers, &form, table, counts));
  return reader->wants_vector ? check_lengths(context, &set, headers, counts) : SPARGO_SUCCESS;
}
