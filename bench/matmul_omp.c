/* The same product as an OpenMP target region. Built without offloading, it is the native baseline. */
#include <omp.h>
#include <stdio.h>

#ifndef WIDTH
#define WIDTH 256
#endif

enum { N = WIDTH };
static float a[N * N], b[N * N], c[N * N];

static void matmul(int n) {
#pragma omp target teams distribute parallel for collapse(2) map(to : a, b) map(from : c)
  for (int row = 0; row < n; row++)
    for (int col = 0; col < n; col++) {
      float sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + col];
      c[row * n + col] = sum;
    }
}

int main(void) {
  for (int i = 0; i < N * N; i++) a[i] = i % 7, b[i] = i % 5;
  matmul(1); /* loads the code object */
  double start = omp_get_wtime();
  matmul(N);
  double took = omp_get_wtime() - start, sum = 0;
  for (int i = 0; i < N * N; i++) sum += c[i];
  printf("SECONDS %.6f CHECKSUM %.0f\n", took, sum);
}
