// Writes and reads back 256 MiB of device memory: every word, or with "padded" every other word,
// which leaves each page partly written. Times the kernels alone.
#include <hip/hip_runtime.h>
#include <chrono>
#include <cstdio>

constexpr unsigned WORDS = 64 << 20, THREADS = 256;

__global__ void fill(unsigned *words, unsigned stride) {
  words[(blockIdx.x * THREADS + threadIdx.x) * stride] = 1;
}

__global__ void count(const unsigned *words, unsigned stride, unsigned *total) {
  int ones = __syncthreads_count(words[(blockIdx.x * THREADS + threadIdx.x) * stride] == 1);
  if (threadIdx.x == 0) atomicAdd(total, ones);
}

int main(int argc, char **) {
  unsigned stride = argc > 1 ? 2 : 1, *words, *total, sum;
  if (hipMalloc(&words, WORDS * sizeof *words) || hipMalloc(&total, sizeof sum)) return 2;
  if (hipMemset(total, 0, sizeof sum)) return 2;
  auto start = std::chrono::steady_clock::now();
  fill<<<WORDS / stride / THREADS, THREADS>>>(words, stride);
  count<<<WORDS / stride / THREADS, THREADS>>>(words, stride, total);
  if (hipMemcpy(&sum, total, sizeof sum, hipMemcpyDeviceToHost)) return 2;
  std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  printf("SECONDS %.6f CHECKSUM %u EXPECTED %u\n", took.count(), sum, WORDS / stride);
}
