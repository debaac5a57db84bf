// Kernels of three other shapes than a matrix product. Usage: kernels stencil|reduction|divergent SCALE
// Times the kernels alone, and prints the checksums of the GPU's result and of the host's.
#include <hip/hip_runtime.h>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

constexpr int BLOCK = 256, WIDTH = 1024, SWEEPS = 8;

__host__ __device__ double relaxed(const double *grid, int row, int col, int rows) {
  const double *at = grid + row * WIDTH + col;
  if (row == 0 || col == 0 || row == rows - 1 || col == WIDTH - 1) return *at;
  return 0.25 * (at[-1] + at[1] + at[-WIDTH] + at[WIDTH]);
}

__global__ void stencil(const double *from, double *to, int rows) {
  int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  to[row * WIDTH + col] = relaxed(from, row, col, rows);
}

// A strided loop, a tree in shared memory, shuffles in the last wave, and one atomic addition.
__global__ void reduction(const double *values, double *total, int count) {
  __shared__ double partial[BLOCK];
  double sum = 0;
  for (int i = blockIdx.x * BLOCK + threadIdx.x; i < count; i += gridDim.x * BLOCK) sum += values[i];
  partial[threadIdx.x] = sum;
  for (unsigned half = BLOCK / 2; half >= 64; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] = sum += partial[threadIdx.x + half];
  }
  if (threadIdx.x >= 64) return;
  for (int distance = 32; distance > 0; distance /= 2) sum += __shfl_down(sum, distance);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

// Neighbours take different branches, and leave the loop at different times.
__host__ __device__ int collatz_steps(unsigned long long n) {
  int steps = 0;
  for (; n > 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
  return steps;
}

__global__ void divergent(double *steps) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  steps[i] = collatz_steps(i);
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  const std::string shape = argv[1];
  const int rows = (shape == "divergent" ? 64 : 512) * atoi(argv[2]), count = rows * WIDTH;
  const size_t bytes = count * sizeof(double);
  std::vector<double> host(count), other(count);
  for (int i = 0; i < count; i++) host[i] = i % 7;
  double *a, *b;
  if (hipMalloc(&a, bytes) || hipMalloc(&b, bytes)) return 2;
  if (hipMemcpy(a, host.data(), bytes, hipMemcpyHostToDevice) || hipMemset(b, 0, bytes)) return 2;
  reduction<<<1, dim3(BLOCK)>>>(a, b, 0);  // loads the code object
  if (hipDeviceSynchronize()) return 2;

  auto start = std::chrono::steady_clock::now();
  if (shape == "stencil") {
    for (int sweep = 0; sweep < SWEEPS; sweep++, std::swap(a, b))
      stencil<<<dim3(WIDTH / 32, rows / 8), dim3(32, 8)>>>(a, b, rows);
  } else if (shape == "reduction") {
    for (int sweep = 0; sweep < SWEEPS; sweep++) reduction<<<rows / 4, dim3(BLOCK)>>>(a, b, count);
    std::swap(a, b);
  } else {
    divergent<<<count / BLOCK, dim3(BLOCK)>>>(a);
  }
  if (hipDeviceSynchronize()) return 2;
  std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;

  for (int sweep = 0; sweep < SWEEPS && shape == "stencil"; sweep++, host.swap(other))
    for (int i = 0; i < count; i++) other[i] = relaxed(host.data(), i / WIDTH, i % WIDTH, rows);
  if (hipMemcpy(other.data(), a, bytes, hipMemcpyDeviceToHost)) return 2;
  double sum = 0, expected = 0;
  for (int i = 0; i < count; i++) {
    sum += other[i];
    expected += shape == "divergent" ? collatz_steps(i) : shape == "reduction" ? SWEEPS * host[i] : host[i];
  }
  printf("SECONDS %.6f CHECKSUM %.17g EXPECTED %.17g\n", took.count(), sum, expected);
}
