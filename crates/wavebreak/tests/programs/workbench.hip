// Kernels to watch, to stop and to look into. The argument chooses one.
#include <assert.h>
#include <hip/hip_runtime.h>
#include <stdio.h>
#include <string.h>

enum { GROUP = 128, N = 2 * GROUP };

__device__ int total;

__global__ void scatter(int *cells) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int round = 1; round <= 3; round++) {
        cells[N - 1 - i] = 1000 * round + i; // mark: scatter
        __syncthreads();
    }
    if (i == 77) // mark: scattered
        atomicAdd(&total, 5); // mark: add
}

__global__ void one_tile(int *cells) {
    __shared__ int tile[GROUP];
    tile[threadIdx.x] = 3 * threadIdx.x;
    __syncthreads();
    int own = tile[GROUP - 1 - threadIdx.x];
    cells[threadIdx.x] = own; // mark: one-tile
}

__global__ void two_tiles(int *cells) {
    __shared__ int evens[GROUP], odds[GROUP];
    evens[threadIdx.x] = 2 * threadIdx.x;
    odds[threadIdx.x] = 2 * threadIdx.x + 1;
    __syncthreads();
    cells[threadIdx.x] = evens[GROUP - 1 - threadIdx.x] + odds[threadIdx.x / 2]; // mark: two-tiles
}

__global__ void insist(int *cells) {
    assert(cells[threadIdx.x] == 1); // mark: assert
}

__global__ void divide(int *cells) {
    float divisor = 4999.0f - blockIdx.x; // mark: divisor
    cells[0] = 1 / divisor > 0; // mark: divide
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    int *cells = nullptr, host[N] = {};
    if (strcmp(mode, "pinned") == 0)
        (void)hipHostMalloc(&cells, sizeof host);
    else
        (void)hipMalloc(&cells, sizeof host);
    (void)hipMemset(cells, 0, sizeof host); // mark: clear
    (void)hipDeviceSynchronize();
    if (strcmp(mode, "tiles") == 0) { // mark: ready
        hipLaunchKernelGGL(one_tile, 1, GROUP, 0, 0, cells);
        hipLaunchKernelGGL(two_tiles, 1, GROUP, 0, 0, cells);
    } else if (strcmp(mode, "assert") == 0)
        hipLaunchKernelGGL(insist, 1, 1, 0, 0, cells);
    else if (strcmp(mode, "divide") == 0)
        hipLaunchKernelGGL(divide, 5000, 1, 0, 0, cells);
    else
        hipLaunchKernelGGL(scatter, 2, GROUP, 0, 0, cells);
    (void)hipMemcpy(host, cells, sizeof host, hipMemcpyDeviceToHost);
    printf("cell 5 is %d\n", host[5]); // mark: copied
}
