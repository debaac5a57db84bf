// Device functions three deep, one of them recursive. With an argument it goes too deep.
#include <hip/hip_runtime.h>
#include <stdio.h>

__device__ __attribute__((noinline)) int leaf(int value) {
    return value * 3; // mark: leaf
}

__device__ __attribute__((noinline)) int descend(int depth, int item) {
    volatile int kept[2] = {depth, item};
    if (depth == 0)
        return leaf(item) + kept[0]; // mark: bottom
    int below = descend(depth - 1, item); // mark: recurse
    return below ^ kept[0];
}

__global__ void top(int *out, int depth) {
    int item = threadIdx.x;
    out[item] = descend(depth, item); // mark: top
}

int main(int argc, char **) {
    int *device = nullptr, host[8] = {};
    (void)hipMalloc(&device, sizeof host);
    hipLaunchKernelGGL(top, 1, 8, 0, 0, device, argc > 1 ? 100000 : 2);
    (void)hipMemcpy(host, device, sizeof host, hipMemcpyDeviceToHost);
    printf("last %d\n", host[7]);
}
