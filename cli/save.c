#include "save.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* With no `print`, only tries the place. Returns an exit status, and leaves the cause in errno. */
static int write_whole(const char *path, void (*print)(FILE *, const void *),
                       const void *contents) {
  struct stat found;
  if (!stat(path, &found) && S_ISDIR(found.st_mode)) {
    errno = EISDIR;
    return EXIT_BAD_INPUT;
  }
  char temporary[PATH_MAX + 32];
  snprintf(temporary, sizeof temporary, "%s.%d.partial", path, (int)getpid());
  FILE *file = fopen(temporary, "wx");
  if (!file) return EXIT_BAD_INPUT;
  if (print) print(file, contents);
  bool failed = fflush(file) || ferror(file) || fsync(fileno(file));
  if (!fclose(file) && !failed && !(print ? rename(temporary, path) : unlink(temporary))) return 0;
  int cause = errno;
  unlink(temporary);
  errno = cause;
  return EXIT_NO_RESOURCES;
}

void save_file(const struct command *command, const char *path,
               void (*print)(FILE *file, const void *contents), const void *contents) {
  int exit_status = command->rank == 0 ? write_whole(path, print, contents) : 0, cause = errno;
  exit_status = (int)combine_over_ranks(exit_status, MPI_MAX);
  if (exit_status) quit(exit_status, "cannot write %s: %s", path, strerror(cause));
}

void check_savable(const struct command *command, const char *path, const char *ending) {
  const char *given = strrchr(path, '.');
  if (!given || strcasecmp(given, ending) != 0)
    quit(EXIT_BAD_INPUT, "cannot write %s: end its name with %s", path, ending);
  save_file(command, path, NULL, NULL);
}
