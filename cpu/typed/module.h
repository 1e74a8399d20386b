/* DEFINE_MODULE turns a module's list of kernels and its bodies into the CPU's table for it. */
#ifndef SPARGO_CPU_TYPED_MODULE_H
#define SPARGO_CPU_TYPED_MODULE_H

#include "cpu/typed/map.h"

enum { FEW = 1024 }; /* indices, which one thread does before others would have started */

/* The arguments are copied, so that the compiler knows that no store changes them. */
#define STEP_FUNCTION(function, name, ...)                                                         \
  void function(struct backend_stream *stream, const struct name##_arguments *a) {                 \
    if (a->count <= FEW) {                                                                         \
      for (int64_t i = 0; i < a->count; i++) name(a, i, ##__VA_ARGS__);                            \
      return;                                                                                      \
    }                                                                                              \
    const struct name##_arguments copy = *a;                                                       \
    PARALLEL_FOR(stream->width, firstprivate(copy))                                                \
    for (int64_t i = 0; i < copy.count; i++) name(&copy, i, ##__VA_ARGS__);                        \
  }

/* What is compiled for each scalar type: cpu_NAME_0 to cpu_NAME_3. */
#define EACH_TYPE(kind, ...) EACH_TYPE_##kind(__VA_ARGS__)
#define EACH_TYPE_STEP(name) STEP_FUNCTION(CPU_KERNEL_NAME(name, SCALAR_TYPE), name)
#define EACH_TYPE_UNTYPED_STEP(name)
#define EACH_TYPE_TEAM_STEP(name) STEP_FUNCTION(CPU_KERNEL_NAME(name, SCALAR_TYPE), name, ALONE)
#define EACH_TYPE_UNTYPED_TEAM_STEP(name)
#define EACH_TYPE_NATIVE(name)
#define EACH_TYPE_UNTYPED_NATIVE(name)
#define EACH_TYPE_MAP(name, ...) DEFINE_MAP_WITH_HOOKS(name, plain_map, __VA_ARGS__)
#define EACH_TYPE_HOOKED_MAP(name, ...) DEFINE_MAP_WITH_HOOKS(name, name, __VA_ARGS__)

#define DISPATCH(name, arguments)                                                                  \
  typedef void name##_kernel(struct backend_stream *, const arguments *);                          \
  name##_kernel cpu_##name##_0, cpu_##name##_1, cpu_##name##_2, cpu_##name##_3;                    \
  static void cpu_##name(struct backend_stream *stream, const arguments *a) {                      \
    static name##_kernel *const typed[] = {cpu_##name##_0, cpu_##name##_1, cpu_##name##_2,         \
                                           cpu_##name##_3};                                        \
    typed[a->type](stream, a);                                                                     \
  }

/* What is compiled once: cpu_NAME, which the table holds. */
#define ONCE(kind, ...) ONCE_##kind(__VA_ARGS__)
#define ONCE_STEP(name) DISPATCH(name, struct name##_arguments)
#define ONCE_UNTYPED_STEP(name) static STEP_FUNCTION(cpu_##name, name)
#define ONCE_TEAM_STEP ONCE_STEP
#define ONCE_UNTYPED_TEAM_STEP(name) static STEP_FUNCTION(cpu_##name, name, ALONE)
#define ONCE_NATIVE ONCE_STEP
#define ONCE_UNTYPED_NATIVE(name)
#define ONCE_MAP(name, ...) DISPATCH(name, struct map_arguments)
#define ONCE_HOOKED_MAP ONCE_MAP

#define CPU_FUNCTION(name, arguments) .name = cpu_##name,
#define TABLE_ENTRY(...) WITH_SIGNATURE(CPU_FUNCTION, __VA_ARGS__)

/* The first type's object also holds what is compiled once. */
#if SCALAR_TYPE == 0
#define DEFINE_MODULE(module, LIST)                                                                \
  LIST(EACH_TYPE)                                                                                  \
  LIST(ONCE)                                                                                       \
  const struct module##_kernels cpu_##module##_kernels = {LIST(TABLE_ENTRY)};
#else
#define DEFINE_MODULE(module, LIST) LIST(EACH_TYPE)
#endif

#endif
