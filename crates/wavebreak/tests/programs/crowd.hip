// More waves than an editor can list. With an argument, they write past the end of their array.
#include <hip/hip_runtime.h>

enum { GROUPS = 640, GROUP = 256 };

__global__ void mark_odd(int *out) {
    int i = blockIdx.x * GROUP + threadIdx.x;
    if (i % 2 == 1)
        out[i] = i; // mark: odd
}

int main(int argc, char **) {
    int *device = nullptr;
    (void)hipMalloc(&device, (GROUPS * GROUP - (argc > 1)) * sizeof(int));
    hipLaunchKernelGGL(mark_odd, GROUPS, GROUP, 0, 0, device);
    return hipDeviceSynchronize();
}
