#include "base/io/output.h"

#include "env/object.h"
#include "env/plain_locale.h"
#include "spargo/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 }; /* as in Linux */

static spargo_status fail_to_write(const struct output *output, int code) {
  bool is_bad_path = code == ENOENT || code == ENOTDIR || code == EACCES || code == EPERM ||
                     code == EROFS || code == ENAMETOOLONG || code == ELOOP;
  return FAIL(is_bad_path ? SPARGO_BAD_INPUT : SPARGO_SYSTEM_FAILURE, "cannot write %s: %s",
              output->path, strerror(code));
}

static int folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (int)(slash + 1 - path) : 0;
}

/* Unlike realpath, this follows a link to a file that does not exist yet. Returns an errno. */
static int follow_links(const char *path, char target[PATH_MAX]) {
  if (snprintf(target, PATH_MAX, "%s", path) >= PATH_MAX) return ENAMETOOLONG;
  for (int links = 0; links <= MOST_LINKS; links++) {
    char link[PATH_MAX];
    int length = (int)readlink(target, link, sizeof link);
    if (length < 0) return 0;
    int kept = link[0] == '/' ? 0 : folder_length(target);
    if (kept + length >= PATH_MAX) return ENAMETOOLONG;
    memcpy(target + kept, link, (size_t)length);
    target[kept + length] = '\0';
  }
  return ELOOP;
}

static spargo_status create_temporary(struct output *output) {
  struct stat old;
  bool exists = !stat(output->path, &old);
  if (!exists && errno != ENOENT) return fail_to_write(output, errno);
  REQUIRE(!exists || S_ISREG(old.st_mode), "cannot write %s: it is not a regular file",
          output->path);
  int code =
      exists && access(output->path, W_OK) ? errno : follow_links(output->path, output->target);
  if (code) return fail_to_write(output, code);

  char name[PATH_MAX];
  if (snprintf(name, sizeof name, "%.*s.spargo-%d-%.0f.partial", folder_length(output->target),
               output->target, (int)getpid(), seconds_now() * 1e9) >= PATH_MAX)
    return fail_to_write(output, ENAMETOOLONG);
  int descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) return fail_to_write(output, errno);
  if (exists) fchmod(descriptor, (old.st_mode & 0777) | S_IWUSR);
  close(descriptor);
  memcpy(output->temporary, name, sizeof name);
  return SPARGO_SUCCESS;
}

spargo_status output_open(struct output *output) {
  if (output->context->rank == 0) TRY(create_temporary(output));
  return ranks_broadcast(output->context, 0, output->temporary, PATH_MAX);
}

/* Returns an errno. Gzip members may follow one another, so each turn makes its own. */
static int write_share(int descriptor, bool compressed, write_function *write, const void *contents,
                       int part) {
  gzFile file = gzdopen(descriptor, compressed ? "a" : "aT");
  if (!file) {
    close(descriptor);
    return ENOMEM;
  }
  gzbuffer(file, 1 << 18);
  PLAIN_LOCALE;
  errno = 0;
  write(file, contents, part);
  int code = 0;
  if (gzflush(file, Z_FINISH) != Z_OK) code = errno ? errno : EIO;
  if (gzclose(file) != Z_OK && !code) code = EIO;
  return code;
}

static spargo_status take_turn(struct output *output, write_function *write, const void *contents,
                               int part) {
  int descriptor = open(output->temporary, O_WRONLY | O_APPEND | O_CLOEXEC);
  REQUIRE(descriptor >= 0 || errno != ENOENT,
          "cannot write %s: its folder must be one that every rank shares", output->path);
  int code =
      descriptor < 0 ? errno : write_share(descriptor, output->compressed, write, contents, part);
  return code ? fail_to_write(output, code) : SPARGO_SUCCESS;
}

spargo_status output_append(struct output *output, write_function *write, const void *contents,
                            int part) {
  spargo_context *context = output->context;
  for (int rank = 0; rank < context->ranks; rank++)
    TRY(ranks_agree(context, rank == context->rank ? take_turn(output, write, contents, part)
                                                   : SPARGO_SUCCESS));
  return SPARGO_SUCCESS;
}

spargo_status output_finish(struct output *output) {
  if (output->context->rank != 0) return SPARGO_SUCCESS;
  int descriptor = open(output->temporary, O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) return fail_to_write(output, errno);
  int code = fsync(descriptor) ? errno : 0;
  close(descriptor);
  if (code || rename(output->temporary, output->target))
    return fail_to_write(output, code ? code : errno);
  output->temporary[0] = '\0';
  return SPARGO_SUCCESS;
}

void output_discard(struct output *output) {
  if (output->context->rank == 0 && output->temporary[0]) unlink(output->temporary);
}

static void put_text(gzFile file, const void *text, int part) {
  (void)part;
  gzfwrite(text, 1, strlen(text), file);
}

static spargo_status write_text(spargo_context *context, const char *path, const char *text) {
  REQUIRE(path, "cannot write a file: the path is null");
  if (context->rank != 0) return SPARGO_SUCCESS;
  OUTPUT(output, context, path);
  TRY(create_temporary(&output));
  if (!text) return SPARGO_SUCCESS;
  TRY(take_turn(&output, put_text, text, 0));
  return output_finish(&output);
}

spargo_status spargo_file_write_text(spargo_context *context, const char *path, const char *text) {
  REQUIRE_GIVEN(context);
  DEFAULT_FLOATING_POINT;
  return ranks_agree(context, write_text(context, path, text));
}

static bool is_same_inode(const char *first, const char *second) {
  struct stat a, b;
  return !stat(first, &a) && !stat(second, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* Files that do not exist yet are one if they would get the same name in the same folder. */
static bool is_same_file(const char *first, const char *second) {
  if (is_same_inode(first, second)) return true;
  char a[PATH_MAX + 1], b[PATH_MAX + 1];
  if (follow_links(first, a) || follow_links(second, b)) return false;
  char *names[] = {a + folder_length(a), b + folder_length(b)};
  if (strcmp(names[0], names[1]) != 0) return false;
  for (int i = 0; i < LENGTH_OF(names); i++) memcpy(names[i], ".", sizeof ".");
  return is_same_inode(a, b);
}

static spargo_status compare_files(spargo_context *context, const char *first, const char *second,
                                   int *same) {
  REQUIRE(first && second && same, "cannot compare files: an argument is null");
  *same = context->rank == 0 && is_same_file(first, second);
  return ranks_broadcast(context, 0, same, sizeof *same);
}

spargo_status spargo_file_is_same(spargo_context *context, const char *first, const char *second,
                                  int *same) {
  REQUIRE_GIVEN(context);
  return ranks_agree(context, compare_files(context, first, second, same));
}
