/* DEFINE_MODULE makes a module's table of kernels, each of which queues the CPU's. */
#ifndef SPARGO_TEST_CHECKING_MODULE_H
#define SPARGO_TEST_CHECKING_MODULE_H

#include "test/checking/checking.h"

/* Stale bytes in padding could pass for a pointer, so a compiler that cannot clear it checks none.
 */
#if __has_builtin(__builtin_clear_padding)
#define CLEAR_PADDING(pointer) __builtin_clear_padding(pointer)
#define PADDING_IS_CLEAR true
#else
#define CLEAR_PADDING(pointer) (void)(pointer)
#define PADDING_IS_CLEAR false
#endif

#define RUN_ON_HOST(name, function)                                                                \
  static void run_##name(const void *a) {                                                          \
    struct backend_stream host = {.width = 1};                                                     \
    function(&host, a);                                                                            \
    INSIST(!host.failure.status, #name " failed: %s", host.failure.text);                          \
  }

#define WRAP(name, arguments, function, type_fits)                                                 \
  RUN_ON_HOST(name, function)                                                                      \
  static void queue_##name(struct backend_stream *stream, const arguments *a) {                    \
    static const struct task task = {#name, run_##name, PADDING_IS_CLEAR, NULL};                   \
    INSIST(type_fits, #name " was given a scalar type or a team that it cannot take");             \
    arguments copy = *a;                                                                           \
    CLEAR_PADDING(&copy);                                                                          \
    enqueue(stream, &task, &copy, sizeof copy);                                                    \
  }

#define WRAP_KERNEL(kind, ...) WRAP_##kind(__VA_ARGS__)
#define WRAP_STEP(name)                                                                            \
  WRAP(name, struct name##_arguments, cpu_table()->name, type_is_scalar(a->type))
#define WRAP_UNTYPED_STEP(name) WRAP(name, struct name##_arguments, cpu_table()->name, !a->type)
#define IS_TEAM(lanes) ((lanes) <= 32 && __builtin_popcount(lanes) == 1)
#define WRAP_TEAM_STEP(name)                                                                       \
  WRAP(name, struct name##_arguments, cpu_table()->name,                                           \
       type_is_scalar(a->type) && IS_TEAM(a->lanes))
#define WRAP_UNTYPED_TEAM_STEP(name)                                                               \
  WRAP(name, struct name##_arguments, cpu_table()->name, !a->type && IS_TEAM(a->lanes))
#define WRAP_NATIVE WRAP_STEP
#define WRAP_UNTYPED_NATIVE(name) WRAP(name, struct name##_arguments, cpu_table()->name, true)
#define WRAP_MAP(name, ...)                                                                        \
  WRAP(name, struct map_arguments, cpu_table()->name, type_is_scalar(a->type))
#define WRAP_HOOKED_MAP WRAP_MAP

#define QUEUE_FUNCTION(name, arguments) .name = queue_##name,
#define TABLE_ENTRY(...) WITH_SIGNATURE(QUEUE_FUNCTION, __VA_ARGS__)

#define DEFINE_MODULE(module, LIST)                                                                \
  static const struct module##_kernels *cpu_table(void) { return cpu_kernels.module; }             \
  LIST(WRAP_KERNEL)                                                                                \
  const struct module##_kernels checking_##module##_kernels = {LIST(TABLE_ENTRY)};

#endif
