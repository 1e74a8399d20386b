/* Spargo beside a program's own CUDA: its runtime, streams, kernels and libraries. */
#include "tridiagonal.h"

#include <cublas_v2.h>
#include <cuda.h>
#include <cusparse.h>
#include <thread>

__global__ void sleep_then_fill(double *values, double value) {
  for (int i = 0; i < 100; i++) __nanosleep(500000);
  values[threadIdx.x] = value;
}

__global__ void copy_values(double *target, const double *source) {
  target[threadIdx.x] = source[threadIdx.x];
}

static void *native_of(spargo_stream *stream, spargo_native which) {
  void *handle;
  SUCCEEDS(spargo_stream_get_native(stream, which, &handle));
  return handle;
}

static CUresult (*get_context)(CUcontext *);

static CUcontext current_context() {
  CUcontext context;
  EXPECT(!get_context(&context));
  return context;
}

static void find_in_driver(const char *name, void *function) {
  EXPECT(!cudaGetDriverEntryPointByVersion(name, (void **)function, 12000, cudaEnableDefault,
                                           nullptr));
}

static void properties(spargo_context *context) {
  cudaDeviceProp found;
  int count, ours, clock;
  EXPECT(!cudaGetDeviceProperties(&found, 0) && !cudaGetDeviceCount(&count));
  EXPECT(!cudaDeviceGetAttribute(&clock, cudaDevAttrMemoryClockRate, 0));
  SUCCEEDS(spargo_device_count(&ours));
  EXPECT(ours == count && has_text(spargo_context_report(context), "name", found.name));
  EXPECT(reported(context, "compute_capability") == 10 * found.major + found.minor);
  EXPECT(reported(context, "multiprocessors") == found.multiProcessorCount);
  EXPECT(reported(context, "threads_per_multiprocessor") == found.maxThreadsPerMultiProcessor);
  EXPECT(reported(context, "registers_per_block") == found.regsPerBlock);
  EXPECT(reported(context, "memory_clock_khz") == clock);
  EXPECT(reported(context, "memory_bus_bits") == found.memoryBusWidth);
}

/* A thread that has chosen no device is left with none. */
static void native_handles(spargo_context *context) {
  spargo_stream *stream;
  SUCCEEDS(spargo_stream_create(context, 1, &stream));
  std::thread([&] {
    void *ours = native_of(stream, SPARGO_NATIVE_CONTEXT);
    EXPECT(ours && !current_context());
    SUCCEEDS(spargo_device_make_current(context));
    EXPECT(current_context() == ours);
  }).join();

  cudaStream_t native = (cudaStream_t)native_of(stream, SPARGO_NATIVE_STREAM), of_blas, of_sparse;
  int priority;
  EXPECT(!cudaStreamGetPriority(native, &priority) && priority == -1);
  EXPECT(!cublasGetStream((cublasHandle_t)native_of(stream, SPARGO_NATIVE_CUBLAS), &of_blas));
  EXPECT(
      !cusparseGetStream((cusparseHandle_t)native_of(stream, SPARGO_NATIVE_CUSPARSE), &of_sparse));
  EXPECT(of_blas == native && of_sparse == native);
  EXPECT(!native_of(stream, SPARGO_NATIVE_DEVICE) && native_of(stream, SPARGO_NATIVE_SPGPU));
  SUCCEEDS(spargo_stream_destroy(&stream));
}

static uint64_t reserved_by(cudaMemPool_t pool) {
  uint64_t bytes;
  EXPECT(!cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &bytes));
  return bytes;
}

static void memory_pool(spargo_context *context) {
  const uint64_t bytes = 1 << 30, rounding = 128 << 20;
  CUresult (*get)(void *, CUpointer_attribute, CUdeviceptr);
  find_in_driver("cuPointerGetAttribute", &get);
  char *data = backend_memory(context, bytes);
  cudaMemPool_t pool, callers;
  EXPECT(!get(&pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, (CUdeviceptr)data));
  EXPECT(!cudaDeviceGetDefaultMemPool(&callers, 0) && pool != callers);
  EXPECT(reserved_by(pool) < bytes + rounding);
  SUCCEEDS(spargo_memory_free(context, data));
  SUCCEEDS(spargo_device_synchronize(context));
  EXPECT(reserved_by(pool) >= bytes);
  SUCCEEDS(spargo_memory_trim(context));
  EXPECT(reserved_by(pool) < rounding);

  /* Another context shares the pool, and gives its memory back when it ends. */
  spargo_context *other = serial_context("backend=cuda device=0");
  cudaMemPool_t others;
  EXPECT(!get(&others, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
              (CUdeviceptr)backend_memory(other, bytes)));
  EXPECT(others == pool && reserved_by(pool) >= bytes);
  SUCCEEDS(spargo_context_destroy(&other));
  EXPECT(reserved_by(pool) < rounding);
}

static void solve_between_kernels(spargo_context *context, cudaStream_t native) {
  double *x, *b, *found;
  EXPECT(!cudaMalloc(&x, VECTOR_BYTES) && !cudaMalloc(&b, VECTOR_BYTES));
  EXPECT(!cudaMallocHost(&found, VECTOR_BYTES));
  spargo_stream *stream;
  SUCCEEDS(spargo_stream_adopt(context, native, &stream));
  SUCCEEDS(spargo_context_set_stream(context, stream));
  struct example example = create_example(context);
  wrap_vectors(&example, x, b);

  /* The second solve has no set-up, whose waits could hide a fault. */
  for (double scale : {3.0, 5.0}) {
    sleep_then_fill<<<1, SIZE, 0, native>>>(b, scale);
    SUCCEEDS(spargo_solver_solve(example.solver, example.b, example.x));
    copy_values<<<1, SIZE, 0, native>>>(found, x);
    EXPECT(!cudaStreamSynchronize(native));
    expect_solution(&example, found, scale);
  }
  destroy_example(&example);
  SUCCEEDS(spargo_stream_destroy(&stream));
  EXPECT(!cudaFree(x) && !cudaFree(b) && !cudaFreeHost(found));
}

int main() {
  std::thread(find_in_driver, "cuCtxGetCurrent", &get_context).join();
  spargo_context *context = serial_context("backend=cuda device=0");
  EXPECT(!current_context());
  EXPECT(!cudaSetDevice(0));
  properties(context);
  native_handles(context);
  memory_pool(context);
  cudaStream_t own;
  EXPECT(!cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking));
  for (cudaStream_t native : {own, (cudaStream_t) nullptr}) solve_between_kernels(context, native);
  SUCCEEDS(spargo_context_destroy(&context));
  EXPECT(!cudaStreamDestroy(own));
  puts("passed");
}
