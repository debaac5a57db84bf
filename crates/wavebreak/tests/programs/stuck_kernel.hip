// Many waves wait for a flag that nobody sets, unless there is an argument.
#include <hip/hip_runtime.h>

#include <cstdio>

__global__ void await(volatile int *flag) {
  while (*flag == 0) {} // mark: spins
}

int main(int argc, char **) {
  int *flag, value = argc > 1;
  if (hipMalloc(&flag, sizeof value) != hipSuccess) return 1;
  if (hipMemcpy(flag, &value, sizeof value, hipMemcpyHostToDevice) != hipSuccess) return 1;
  // A callback makes the runtime start its thread for handlers.
  if (hipStreamAddCallback(0, [](hipStream_t, hipError_t, void *) {}, nullptr, 0) != hipSuccess) return 1;
  hipLaunchKernelGGL(await, 10, 128, 0, 0, flag);
  if (hipDeviceSynchronize() != hipSuccess) return 1; // mark: launch
  std::puts("done");
}
