// As many waves as the simulated GPU holds at once, in workgroups of four.
#include <hip/hip_runtime.h>

__device__ __attribute__((noinline)) void note(int *cell, int i) {
    *cell = i;
}

__global__ void crowd(int *cells) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    note(&cells[i], i);
}

int main() {
    int *cells = nullptr;
    (void)hipMalloc(&cells, 4096 * 64 * sizeof *cells);
    hipLaunchKernelGGL(crowd, 1024, 256, 0, 0, cells);
    return hipDeviceSynchronize();
}
