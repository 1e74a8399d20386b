/* The rules are those of the library's writers, in docs/files.md. */
#include "save.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { NOT_REGULAR = -1 }; /* beside errno's values, which the functions here return */

/* Follows links. `*mode` is the old file's, or 0. */
static int find_target(const char *path, char target[PATH_MAX], mode_t *mode) {
  struct stat old;
  *mode = 0;
  if (stat(path, &old)) {
    if (errno != ENOENT) return errno;
    snprintf(target, PATH_MAX, "%s", path);
    return 0;
  }
  if (!S_ISREG(old.st_mode)) return NOT_REGULAR;
  *mode = (old.st_mode & 0777) | S_IWUSR;
  return access(path, W_OK) || !realpath(path, target) ? errno : 0;
}

/* With no `print`, only tries the place. */
static int write_whole(const char *path, void (*print)(FILE *, const void *),
                       const void *contents) {
  char target[PATH_MAX], temporary[PATH_MAX + 64];
  mode_t mode;
  int cause = find_target(path, target, &mode);
  if (cause) return cause;
  /* The time too, since a killed run in a container may have had this process number. */
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  snprintf(temporary, sizeof temporary, "%.*s.spargo-%d-%ld.partial",
           (int)(basename(target) - target), target, (int)getpid(), now.tv_nsec);
  FILE *file = fopen(temporary, "wxe");
  if (!file) return errno;
  if (mode) fchmod(fileno(file), mode);
  errno = 0;
  if (print) print(file, contents);
  if (fflush(file) || ferror(file) || fsync(fileno(file))) cause = errno ? errno : EIO;
  if (fclose(file) && !cause) cause = errno;
  if (!cause && print && rename(temporary, target)) cause = errno;
  if (cause || !print) unlink(temporary);
  return cause;
}

static int exit_status_of(int cause) {
  bool is_bad_path = cause == NOT_REGULAR || cause == ENOENT || cause == ENOTDIR ||
                     cause == EACCES || cause == EPERM || cause == EROFS || cause == ENAMETOOLONG ||
                     cause == ELOOP;
  return is_bad_path ? EXIT_BAD_INPUT : EXIT_NO_RESOURCES;
}

void save_file(const struct command *command, const char *path,
               void (*print)(FILE *file, const void *contents), const void *contents) {
  int cause = command->rank == 0 ? write_whole(path, print, contents) : 0;
  cause = (int)combine_over_ranks(cause, MPI_SUM);
  if (cause)
    quit(exit_status_of(cause), "cannot write %s: %s", path,
         cause == NOT_REGULAR ? "it is not a regular file" : strerror(cause));
}

void check_savable(const struct command *command, const char *path, const char *ending) {
  const char *given = strrchr(path, '.');
  if (!given || strcasecmp(given, ending) != 0)
    quit(EXIT_BAD_INPUT, "cannot write %s: end its name with %s", path, ending);
  save_file(command, path, NULL, NULL);
}
