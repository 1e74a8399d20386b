/* An NVTX consumer, as a profiler would inject through NVTX_INJECTION64_PATH. It prints a line for
 * each mark. With no CUDA toolkit there is no NVTX, and it is empty. */
#include <stdio.h>

#if __has_include(<nvtx3/nvToolsExt.h>)
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

static int push(const char *name) { return printf("push %s\n", name) < 0; }

static int pop(void) { return puts("pop") < 0; }

static void name_thread(uint32_t thread, const char *name) {
  printf("thread %u %s\n", thread, name);
}

__attribute__((visibility("default"))) int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get) {
  const NvtxExportTableCallbacks *callbacks = get(NVTX_ETID_CALLBACKS);
  NvtxFunctionTable table;
  unsigned size;
  if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size)) return 0;
  *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
  *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
  *table[NVTX_CBID_CORE_NameOsThreadA] = (NvtxFunctionPointer)name_thread;
  return 1;
}
#endif
