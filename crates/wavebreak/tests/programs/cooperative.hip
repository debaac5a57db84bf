// Each block reads what the next one wrote. With an argument, it does not wait for that.
#include <hip/hip_runtime.h>
// This one needs the runtime's.
#include <hip/hip_cooperative_groups.h>

#include <cstdio>

constexpr int BLOCKS = 3, THREADS = 128, N = BLOCKS * THREADS;

__global__ void pass_on(int *written, int *seen, bool waits) {
  int me = blockIdx.x * THREADS + threadIdx.x;
  written[me] = me + 1;
  if (waits) cooperative_groups::this_grid().sync();
  seen[me] = written[(me + THREADS) % N]; // mark: after
}

int main(int argc, char **) {
  int *written, *seen, first;
  bool waits = argc == 1;
  if (hipMalloc(&written, N * sizeof(int)) || hipMalloc(&seen, N * sizeof(int))) return 2;
  if (hipMemset(written, 0, N * sizeof(int))) return 2;
  void *arguments[] = {&written, &seen, &waits};
  if (hipLaunchCooperativeKernel(reinterpret_cast<void *>(pass_on), BLOCKS, THREADS, arguments, 0, nullptr)) return 2;
  if (hipMemcpy(&first, seen, sizeof first, hipMemcpyDeviceToHost)) return 2;
  printf("saw %d\n", first);
}
