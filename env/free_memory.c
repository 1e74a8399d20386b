#include "env/free_memory.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The rest of the first line that holds `key`, at its start unless `anywhere`. */
static char *find_line(const char *path, const char *key, bool anywhere, char line[PATH_MAX]) {
  FILE *file = fopen(path, "re");
  char *found = NULL;
  while (file && !found && fgets(line, PATH_MAX, file)) {
    found = strstr(line, key);
    if (!anywhere && found != line) found = NULL;
  }
  if (file) fclose(file);
  if (!found) return NULL;
  found[strcspn(found, "\n")] = '\0';
  return found + strlen(key);
}

static double number_in(const char *folder, const char *file, const char *key, double otherwise) {
  char path[PATH_MAX], line[PATH_MAX], *end;
  if (snprintf(path, sizeof path, "%s/%s", folder, file) >= PATH_MAX) return otherwise;
  const char *text = find_line(path, key, false, line);
  if (!text) return otherwise;
  long long number = strtoll(text, &end, 10);
  return end == text ? otherwise : (double)number;
}

/* The names in one version of control groups. */
struct hierarchy {
  const char *root, *membership, *limit, *usage, *active_cache, *inactive_cache;
};

static const struct hierarchy hierarchies[] = {
    {"/sys/fs/cgroup", "0::", "memory.max", "memory.current", "active_file ", "inactive_file "},
    {"/sys/fs/cgroup/memory", ":memory:", "memory.limit_in_bytes", "memory.usage_in_bytes",
     "total_active_file ", "total_inactive_file "}};

/* Lowers `least` to what each group up to the root leaves. Cached files count as used, but give
 * way; the kernel is slow to count them, so it is asked only where they matter. */
static double free_in_groups(const struct hierarchy *names, double least) {
  char line[PATH_MAX], folder[PATH_MAX];
  const char *group = find_line("/proc/self/cgroup", names->membership, true, line);
  if (!group || snprintf(folder, sizeof folder, "%s%s", names->root, group) >= PATH_MAX)
    return least;
  for (; strlen(folder) >= strlen(names->root); *strrchr(folder, '/') = '\0') {
    double limit = number_in(folder, names->limit, "", INFINITY);
    double unused = isinf(limit) ? limit : limit - number_in(folder, names->usage, "", 0);
    if (unused >= least) continue;
    double cache = number_in(folder, "memory.stat", names->active_cache, 0) +
                   number_in(folder, "memory.stat", names->inactive_cache, 0);
    least = fmin(least, unused + cache);
  }
  return least;
}

double free_host_bytes(void) {
  double bytes = 1024 * number_in("/proc", "meminfo", "MemAvailable:", INFINITY);
  for (size_t i = 0; i < sizeof hierarchies / sizeof *hierarchies; i++)
    bytes = free_in_groups(&hierarchies[i], bytes);
  return fmax(bytes, 0);
}
