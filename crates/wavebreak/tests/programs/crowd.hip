// More waves than an editor can list. With an argument, they all write the same elements.
#include <hip/hip_runtime.h>

enum { GROUPS = 640, GROUP = 256 };

__global__ void mark_odd(int *out, int size) {
    int i = blockIdx.x * GROUP + threadIdx.x;
    if (i % 2 == 1)
        out[i % size] = i; // mark: odd
}

int main(int argc, char **) {
    int *device = nullptr;
    (void)hipMalloc(&device, GROUPS * GROUP * sizeof(int));
    hipLaunchKernelGGL(mark_odd, GROUPS, GROUP, 0, 0, device, argc > 1 ? 64 : GROUPS * GROUP);
    return hipDeviceSynchronize();
}
