/* Any bytes, as a matrix file and as a vector file. A refusal must name the file, and a matrix that
 * is accepted must be well formed. The first byte chooses the settings, and whether form feeds
 * divide the rest into a file for each rank, as hypre writes them. */
#include "fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

enum { VECTOR_ROWS = 4 }; /* as in the seeds */

static const char *save(const uint8_t *data, size_t size) {
  static char path[32];
  static int file;
  if (!*path) snprintf(path, sizeof path, "/proc/self/fd/%d", file = memfd_create("input", 0));
  INSIST(!ftruncate(file, 0) && pwrite(file, data, size, 0) == (ssize_t)size);
  return path;
}

enum { MOST_FILES = 4 };
static char folder[] = "/tmp/spargo-fuzz-XXXXXX", stem[sizeof folder + 2];

static const char *name_member(int number) {
  static char path[sizeof stem + 16];
  snprintf(path, sizeof path, "%s.%05d", stem, number);
  return path;
}

static void remove_set(void) {
  for (int number = 0; number < MOST_FILES; number++) unlink(name_member(number));
}

static void remove_folder(void) {
  remove_set();
  rmdir(folder);
}

/* Returns the stem. An empty part leaves its file out. */
static const char *save_set(const uint8_t *data, size_t size) {
  if (!*stem) {
    INSIST(mkdtemp(folder) && !atexit(remove_folder));
    snprintf(stem, sizeof stem, "%s/a", folder);
  }
  remove_set();
  for (int number = 0; number < MOST_FILES && size; number++) {
    const uint8_t *end = memchr(data, '\f', size);
    size_t length = end ? (size_t)(end - data) : size;
    if (length) {
      FILE *file = fopen(name_member(number), "wb");
      INSIST(file && fwrite(data, 1, length, file) == length && !fclose(file));
    }
    data += length + (end != NULL);
    size -= length + (end != NULL);
  }
  return stem;
}

static bool accepted(spargo_status status, const char *path) {
  INSIST(!status || status == SPARGO_OUT_OF_MEMORY ||
         (status == SPARGO_BAD_INPUT && strstr(spargo_last_error(), path)));
  return !status;
}

static void check_pattern(const spargo_matrix *matrix) {
  const spargo_report *report = spargo_matrix_report(matrix);
  int64_t rows = integer_at(report, "rows"), width = integer_at(report, "cols");
  int64_t entries = integer_at(report, "entries");
  int64_t *offsets = calloc((size_t)(rows + 1 + 3 * entries), sizeof *offsets);
  if (!offsets) return;
  int64_t *columns = offsets + rows + 1;
  spargo_status status = spargo_matrix_get_rows(
      matrix, spargo_host_array(offsets, SPARGO_INT64), spargo_host_array(columns, SPARGO_INT64),
      spargo_host_array(columns + entries, SPARGO_COMPLEX128));
  INSIST(status == SPARGO_OUT_OF_MEMORY || (!status && offsets[rows] == entries));
  for (int64_t row = 0; !status && row < rows; row++)
    for (int64_t k = offsets[row], previous = -1; k < offsets[row + 1]; previous = columns[k++])
      INSIST(columns[k] > previous && columns[k] < width);
  free(offsets);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char *const settings[] = {"", "scalar=real32", "scalar=complex64 format=csr",
                                         "block_size=2 scalar=complex128"};
  if (!size) return 0;
  spargo_context *context = shared_context();
  int64_t held = bytes_held(context);
  const char *path = (*data & 4 ? save_set : save)(data + 1, size - 1);

  spargo_matrix *matrix;
  spargo_vector *vector;
  if (accepted(spargo_matrix_read_system(context, path, settings[*data % 4], &matrix, &vector),
               path))
    check_pattern(matrix);
  spargo_matrix_destroy(&matrix);
  spargo_vector_destroy(&vector);

  spargo_layout *layout;
  INSIST(!spargo_layout_create(context, VECTOR_ROWS, 1, &layout));
  spargo_type type = (spargo_type)((*data + SPARGO_REAL64) % 4);
  INSIST(accepted(spargo_vector_read(layout, type, path, &vector), path) == (vector != NULL));
  spargo_vector_destroy(&vector);
  spargo_layout_destroy(&layout);
  INSIST(bytes_held(context) == held);
  return 0;
}
