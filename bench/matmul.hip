// Tiled matrix product: shared memory, barriers, multiply-add. Times the kernel alone.
#include <hip/hip_runtime.h>
#include <chrono>
#include <cstdio>
#include <vector>

#ifndef WIDTH
#define WIDTH 256
#endif

constexpr int N = WIDTH, TILE = 16;

__global__ void matmul(const float *a, const float *b, float *c, int n) {
  __shared__ float ta[TILE][TILE], tb[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y;
  int col = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
  float sum = 0;
  for (int t = 0; t < n; t += TILE) {
    ta[y][x] = a[row * n + t + x];
    tb[y][x] = b[(t + y) * n + col];
    __syncthreads();
    for (int k = 0; k < TILE; k++)
      sum += ta[y][k] * tb[k][x];
    __syncthreads();
  }
  c[row * n + col] = sum;
}

int main() {
  std::vector<float> a(N * N), b(N * N), c(N * N);
  for (int i = 0; i < N * N; i++) a[i] = i % 7, b[i] = i % 5;
  float *da, *db, *dc;
  size_t bytes = N * N * sizeof(float);
  if (hipMalloc(&da, bytes) || hipMalloc(&db, bytes) || hipMalloc(&dc, bytes)) return 2;
  if (hipMemcpy(da, a.data(), bytes, hipMemcpyHostToDevice)) return 2;
  if (hipMemcpy(db, b.data(), bytes, hipMemcpyHostToDevice)) return 2;
  matmul<<<1, dim3(TILE, TILE)>>>(da, db, dc, TILE);  // loads the code object
  if (hipDeviceSynchronize()) return 2;
  auto start = std::chrono::steady_clock::now();
  matmul<<<dim3(N / TILE, N / TILE), dim3(TILE, TILE)>>>(da, db, dc, N);
  if (hipDeviceSynchronize()) return 2;
  std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  if (hipMemcpy(c.data(), dc, bytes, hipMemcpyDeviceToHost)) return 2;
  double sum = 0;
  for (float v : c) sum += v;
  printf("SECONDS %.6f CHECKSUM %.0f\n", took.count(), sum);
}
