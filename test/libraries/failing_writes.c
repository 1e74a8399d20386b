/* Preloaded into the command, it makes the kernel fail its writes. That starts after MPI has made
 * its own files. SPARGO_FAULT is "limit" or "kill", once a file reaches SPARGO_FAULT_BYTES; or
 * "unprivileged", which makes permissions count for root too. */
#include <linux/capability.h>
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static void die(int number) {
  (void)number;
  raise(SIGKILL);
}

static long start_fault(const char *fault, const char *bytes) {
  if (!strcmp(fault, "unprivileged")) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    return syscall(SYS_capset, &header, none);
  }
  if (!strcmp(fault, "kill")) signal(SIGXFSZ, die);
  rlim_t limit = strtoul(bytes, NULL, 10);
  return setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, limit});
}

int MPI_Init_thread(int *count, char ***arguments, int wanted, int *given) {
  int code = PMPI_Init_thread(count, arguments, wanted, given);
  const char *fault = getenv("SPARGO_FAULT"), *bytes = getenv("SPARGO_FAULT_BYTES");
  if (!fault || !bytes || start_fault(fault, bytes)) abort();
  return code;
}
