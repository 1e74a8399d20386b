/* Scans and sorts, from CUB. */
#include "common/layout/kernels.h"
#include "spgpu/grid.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

using buffers = cub::DoubleBuffer<uint64_t>;

/* With no scratch, these only set `bytes` to what they need. */
static cudaError_t scan(const scan_arguments &a, size_t &bytes, cudaStream_t stream) {
  return cub::DeviceScan::ExclusiveSum(a.scratch, bytes, a.numbers, a.numbers, a.count, stream);
}

static cudaError_t sort(const sort_arguments &a, bool pairs, size_t &bytes, cudaStream_t stream) {
  buffers keys((uint64_t *)a.keys, (uint64_t *)a.spare_keys);
  buffers payload((uint64_t *)a.payload, (uint64_t *)a.spare_payload);
  cudaError_t code =
      pairs ? cub::DeviceRadixSort::SortPairs(a.scratch, bytes, keys, payload, a.count, 0, a.bits,
                                              stream)
            : cub::DeviceRadixSort::SortKeys(a.scratch, bytes, keys, a.count, 0, a.bits, stream);
  for (buffers *sorted : {&keys, &payload})
    if (code == cudaSuccess && a.scratch && sorted->selector)
      code = cudaMemcpyAsync(sorted->Alternate(), sorted->Current(), a.count * sizeof(uint64_t),
                             cudaMemcpyDeviceToDevice, stream);
  return code;
}

int64_t spgpu_scratch_bytes(int64_t count) {
  size_t to_scan = 0, to_sort_keys = 0, to_sort_pairs = 0;
  sort_arguments widest = {};
  widest.count = count;
  widest.bits = 64;
  scan({count, nullptr, nullptr}, to_scan, nullptr);
  sort(widest, false, to_sort_keys, nullptr);
  sort(widest, true, to_sort_pairs, nullptr);
  return (int64_t)MAXIMUM(to_scan, MAXIMUM(to_sort_keys, to_sort_pairs));
}

void spgpu_scan(backend_stream *stream, const scan_arguments *a) {
  size_t bytes = spgpu_scratch_bytes(a->count);
  note(stream, scan(*a, bytes, (cudaStream_t)stream->native));
}

void spgpu_sort(backend_stream *stream, const sort_arguments *a) {
  size_t bytes = spgpu_scratch_bytes(a->count);
  note(stream, sort(*a, a->payload, bytes, (cudaStream_t)stream->native));
}
