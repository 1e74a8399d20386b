/* "Device" memory: one range of addresses that all the devices share, protected from the host. */
#include "test/checking/checking.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Protecting whole huge pages is many times quicker than protecting small ones. */
enum { HUGE_PAGE = 2 << 20, ALIGNMENT = 256, GUARD_BYTES = 256, POISON = 0xff, GUARD = 0xfe };
static const size_t capacity = (size_t)4 << 30;

struct block {
  struct block *next;
  char *start;
  size_t bytes;
  int location;
  bool freed; /* by the host, though the stream has not got that far */
};

static char *heap;
static size_t readable_bytes;
static struct block *device_blocks, *pinned_blocks; /* the first list ascends */
static struct sigaction previous_action;

static bool in_heap(const void *pointer) {
  return heap && (uintptr_t)pointer - (uintptr_t)heap < capacity;
}

/* Returning repeats the access, which then meets the previous handler. */
static void on_fault(int signal, siginfo_t *fault, void *unused) {
  static const char text[] = "checking plugin: the host, or MPI, touched device memory\n";
  (void)unused;
  if (in_heap(fault->si_addr)) (void)!write(STDERR_FILENO, text, sizeof text - 1);
  sigaction(signal, &previous_action, NULL);
}

static void reserve_heap(void) {
  char *range = mmap(NULL, capacity + HUGE_PAGE, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  INSIST(range != MAP_FAILED, "cannot reserve addresses for device memory");
  heap = range + HUGE_PAGE - (uintptr_t)range % HUGE_PAGE;
  madvise(heap, capacity, MADV_HUGEPAGE);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
            &previous_action);
}

static size_t footprint(size_t bytes) {
  return DIVIDE_UP(bytes + GUARD_BYTES, ALIGNMENT) * ALIGNMENT;
}

void set_memory_readable(bool readable) {
  static int depth; /* one stream's wait runs another's work */
  depth += readable ? 1 : -1;
  if (depth != readable) return;
  if (readable) {
    size_t used = 0;
    for (const struct block *block = device_blocks; block; block = block->next)
      used = (size_t)(block->start - heap) + footprint(block->bytes);
    readable_bytes = DIVIDE_UP(used, HUGE_PAGE) * HUGE_PAGE;
  }
  INSIST(!mprotect(heap, readable_bytes, readable ? PROT_READ | PROT_WRITE : PROT_NONE),
         "cannot change the protection of device memory");
}

/* The end counts too: an empty array may start there. */
static struct block *block_at(const void *pointer) {
  struct block *block = in_heap(pointer) ? device_blocks : pinned_blocks;
  while (block && (uintptr_t)pointer - (uintptr_t)block->start > block->bytes) block = block->next;
  return block && !block->freed ? block : NULL;
}

static void remove_block(struct block **link, struct block *block) {
  while (*link != block) link = &(*link)->next;
  *link = block->next;
  free(block);
}

static struct block *add_block(struct block **link, char *start, size_t bytes, int location) {
  struct block *block = must_allocate(sizeof *block);
  *block = (struct block){.next = *link, .start = start, .bytes = bytes, .location = location};
  return *link = block;
}

static int locate(const void *pointer) {
  LOCK;
  const struct block *block = block_at(pointer);
  return block ? block->location : LOCATION_HOST_ONLY;
}

static bool is_mapped(const char *pointer) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  return !msync((void *)(pointer - (uintptr_t)pointer % page), page, MS_ASYNC);
}

/* A word counts as a pointer if it is too large for a size and leads to mapped memory. */
void check_pointers(const char *kernel, const void *arguments, size_t size) {
  for (size_t offset = 0; offset + sizeof(void *) <= size; offset += sizeof(void *)) {
    const char *pointer;
    memcpy(&pointer, (const char *)arguments + offset, sizeof pointer);
    if ((uintptr_t)pointer >> 44 == 0 || (uintptr_t)pointer >> 48) continue;
    int location = locate(pointer);
    if (location == LOCATION_EVERYWHERE || location == current_device()) continue;
    INSIST(!is_mapped(pointer), "%s was given %s memory, at byte %zu of its arguments", kernel,
           location >= 0      ? "another device's"
           : in_heap(pointer) ? "unallocated device"
                              : "pageable host",
           offset);
  }
}

static void check_range(const char *what, const void *pointer, size_t bytes) {
  const struct block *block = block_at(pointer);
  INSIST(!in_heap(pointer) ||
             (block && (const char *)pointer + bytes <= block->start + block->bytes),
         "%s of %zu bytes lies outside any allocation", what, bytes);
}

static void run_poison(const void *arguments) {
  const struct block *block = *(struct block *const *)arguments;
  memset(block->start, POISON, block->bytes);
  memset(block->start + block->bytes, GUARD, GUARD_BYTES);
}

static void run_free(const void *arguments) {
  struct block *block = *(struct block *const *)arguments;
  for (size_t i = 0; i < GUARD_BYTES; i++)
    INSIST((unsigned char)block->start[block->bytes + i] == GUARD,
           "something wrote %zu bytes past the end of an allocation of %zu", i + 1, block->bytes);
  memset(block->start, POISON, block->bytes);
  remove_block(&device_blocks, block);
}

static size_t usable_bytes(void) {
  size_t asked = (size_t)variable("SPARGO_CHECKING_MEBIBYTES", (int)(capacity >> 20)) << 20;
  return MINIMUM(asked, capacity);
}

static struct block *first_fit(size_t bytes) {
  if (bytes > capacity) return NULL;
  char *start = heap;
  struct block **link = &device_blocks;
  for (; *link && start + footprint(bytes) > (*link)->start; link = &(*link)->next)
    start = (*link)->start + footprint((*link)->bytes);
  if (start + footprint(bytes) > heap + usable_bytes()) return NULL;
  return add_block(link, start, bytes, current_device());
}

static struct outcome pin(void *pointer, size_t bytes, void **mapped) {
  LOCK;
  *mapped = add_block(&pinned_blocks, pointer, bytes, LOCATION_EVERYWHERE)->start;
  return success;
}

static struct outcome unpin(void *pointer) {
  LOCK;
  struct block *block = pinned_blocks;
  while (block && block->start != pointer) block = block->next;
  INSIST(block, "memory was unpinned that is not pinned");
  remove_block(&pinned_blocks, block);
  return success;
}

/* No real MPI can reach this plugin's devices, so a CUDA-aware one is acted out from this side. */
static bool is_open_to_mpi(enum memory_kind kind) {
  return kind == MEMORY_PINNED || (kind == MEMORY_SENDABLE && getenv("SPARGO_CHECKING_AWARE_MPI"));
}

static struct outcome allocate(struct backend_stream *stream, enum memory_kind kind, size_t bytes,
                               void **pointer) {
  static const struct task task = {"poison", run_poison, false, NULL};
  static const struct outcome no_memory = {SPARGO_OUT_OF_MEMORY, "out of memory"};
  LOCK;
  forbid_in_graph(stream, "memory was allocated");
  if (is_open_to_mpi(kind)) {
    void *memory = bytes > capacity ? NULL : malloc(bytes);
    return memory ? pin(memset(memory, POISON, bytes), bytes, pointer) : no_memory;
  }
  if (!heap) reserve_heap();
  struct block *block = first_fit(bytes);
  if (!block) {
    finish_stream(stream);
    block = first_fit(bytes);
  }
  if (!block) return no_memory;
  enqueue(stream, &task, &block, sizeof block);
  *pointer = block->start;
  return success;
}

static void release(struct backend_stream *stream, enum memory_kind kind, void *pointer) {
  static const struct task task = {"free", run_free, false, NULL};
  LOCK;
  forbid_in_graph(stream, "memory was freed");
  if (is_open_to_mpi(kind)) {
    finish_stream(stream);
    unpin(pointer);
    free(pointer);
    return;
  }
  struct block *block = block_at(pointer);
  INSIST(block && block->start == pointer, "memory was freed that is not allocated");
  block->freed = true;
  enqueue(stream, &task, &block, sizeof block);
}

static void run_copy(const void *arguments) {
  cpu_backend.memory->copy_pitched(&(struct backend_stream){.width = 1}, arguments);
}

static void copy_pitched(struct backend_stream *stream, const struct pitched_copy *runs) {
  static const struct task task = {"copy", run_copy, false, NULL};
  LOCK;
  check_range("a copy's target", runs->target,
              (runs->count - 1) * runs->target_pitch + runs->width);
  check_range("a copy's source", runs->source,
              (runs->count - 1) * runs->source_pitch + runs->width);
  enqueue(stream, &task, runs, sizeof *runs);
}

static void copy(struct backend_stream *stream, void *target, const void *source, size_t bytes) {
  copy_pitched(stream, &(struct pitched_copy){target, source, bytes, bytes, bytes, 1});
}

struct fill {
  void *target;
  size_t bytes;
  int64_t byte;
};

static void run_set(const void *arguments) {
  const struct fill *fill = arguments;
  memset(fill->target, (int)fill->byte, fill->bytes);
}

static void set(struct backend_stream *stream, void *target, int byte, size_t bytes) {
  static const struct task task = {"set", run_set, true, NULL};
  LOCK;
  check_range("a set", target, bytes);
  enqueue(stream, &task, &(struct fill){target, bytes, byte}, sizeof(struct fill));
}

struct outcome measure_memory(int64_t *free_bytes, int64_t *total_bytes) {
  LOCK;
  *free_bytes = *total_bytes = (int64_t)usable_bytes();
  for (const struct block *block = device_blocks; block; block = block->next)
    *free_bytes -= (int64_t)footprint(block->bytes);
  return success;
}

const struct memory_calls checking_memory_calls = {.allocate = allocate,
                                                   .free = release,
                                                   .copy = copy,
                                                   .set = set,
                                                   .copy_pitched = copy_pitched,
                                                   .locate = locate,
                                                   .pin = pin,
                                                   .unpin = unpin,
                                                   .trim = finish_stream};
