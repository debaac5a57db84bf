// One workgroup passes as many barriers as the argument says.
#include <hip/hip_runtime.h>
#include <cstdlib>

__global__ void wait(int count) {
  for (int round = 0; round < count; round++) __syncthreads();
}

int main(int, char **argv) {
  hipLaunchKernelGGL(wait, 1, 128, 0, 0, atoi(argv[1]));
  return hipDeviceSynchronize();
}
