#include "base/io/output.h"

#include "env/plain_locale.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* cli/save.c, which has only the public API, keeps the same rules for the command's own files. */
static spargo_status fail_to_write(const struct output *output, int code) {
  bool is_bad_path = code == ENOENT || code == ENOTDIR || code == EACCES || code == EPERM ||
                     code == EROFS || code == ENAMETOOLONG || code == ELOOP;
  return FAIL(is_bad_path ? SPARGO_BAD_INPUT : SPARGO_SYSTEM_FAILURE, "cannot write %s: %s",
              output->path, strerror(code));
}

static spargo_status create_temporary(struct output *output) {
  struct stat old;
  bool exists = !stat(output->path, &old);
  if (!exists && errno != ENOENT) return fail_to_write(output, errno);
  REQUIRE(!exists || S_ISREG(old.st_mode), "cannot write %s: it is not a regular file",
          output->path);
  if (exists && (access(output->path, W_OK) || !realpath(output->path, output->target)))
    return fail_to_write(output, errno);
  if (!exists) snprintf(output->target, PATH_MAX, "%s", output->path);

  const char *slash = strrchr(output->target, '/');
  char name[PATH_MAX];
  if (snprintf(name, sizeof name, "%.*s.spargo-%d-%.0f.partial",
               slash ? (int)(slash + 1 - output->target) : 0, output->target, (int)getpid(),
               seconds_now() * 1e9) >= PATH_MAX)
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
