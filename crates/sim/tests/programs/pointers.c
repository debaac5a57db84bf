/* Hands a kernel the host's own pointers, which only unified memory allows. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef UNIFIED
#pragma omp requires unified_shared_memory
#endif

int main(void) {
  enum { N = 1000 };
  int on_stack = 0, *total = &on_stack, *cells = calloc(N, sizeof *cells);
  if (!cells) return 1;
  for (int i = 0; i < N; i++) cells[i] = i;
#pragma omp target teams distribute parallel for is_device_ptr(cells, total)
  for (int i = 0; i < N; i++) {
    cells[i] *= 2;
#pragma omp atomic
    *total += cells[i];
  }
  printf("%d %d\n", on_stack, cells[N - 1]);
  free(cells);
}
