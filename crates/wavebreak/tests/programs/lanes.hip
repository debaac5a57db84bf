// Two workgroups of one and a half waves, whose lanes take different branches.
#include <hip/hip_runtime.h>
#include <stdio.h>

enum { GROUP = 96, N = 2 * GROUP };

__global__ void fill(int *out) {
    __shared__ int tile[GROUP];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = i; // mark: store
    __syncthreads(); // mark: barrier
    if (i % 3 == 1) // mark: branch
        out[i] = -i; // mark: then
    else
        out[i] = tile[GROUP - 1 - threadIdx.x]; // mark: else
} // mark: end

int main() {
    int *device = nullptr, host[N] = {};
    (void)hipMalloc(&device, sizeof host);
    hipLaunchKernelGGL(fill, 2, GROUP, 0, 0, device);
    (void)hipMemcpy(host, device, sizeof host, hipMemcpyDeviceToHost);
    printf("first %d %d last %d\n", host[0], host[1], host[N - 1]);
}
