/* Preloaded, it stands for the MPI of a program that was built on another one than Spargo. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((visibility("default"))) int MPI_Get_library_version(char *version, int *length) {
  *length = snprintf(version, 64, "Other MPI 7.0\nConfigured with: nothing\n");
  return 0;
}

/* Its handles are of another kind, so a call with one of Spargo's would crash. */
__attribute__((visibility("default"))) int MPI_Comm_dup(void) { abort(); }
