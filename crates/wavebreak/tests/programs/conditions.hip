// Launches one kernel as often as its argument says, in two workgroups of one and a half waves.
#include <hip/hip_runtime.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 12, HEIGHT = 8, ITEMS = 2 * WIDTH * HEIGHT, STEPS = 3 };

struct cell {
    short id;
    unsigned char flags;
    double weight;
};

__device__ long limit = 11;

// The index is 0, but keeps the optimiser from passing the weight in place of the cell.
__device__ __attribute__((noinline)) double probe(int i, int step, float x, const cell *cell) {
    return i + step + x + cell[limit - 11].weight + limit; // mark: probe
}

__global__ void visit(const cell *cells, double *sums) {
    int i = (blockIdx.x * HEIGHT + threadIdx.y) * WIDTH + threadIdx.x;
    double sum = 0; // mark: start
    for (int step = 0; step < STEPS; step++)
        sum += probe(i, step, i * 0.5f + step, &cells[i]); // mark: loop
    sums[i] = sum / (i - 170); // mark: store
    if (i % 96 == 90) sums[ITEMS] = i; // mark: race
}

__attribute__((noinline)) void next_round() {
    fflush(stdout); // mark: round
}

int main(int argc, char **argv) {
    cell cells[ITEMS], *on_device = nullptr;
    double *sums = nullptr;
    for (int i = 0; i < ITEMS; i++) cells[i] = {short(-i), uint8_t(200 + i % 50), i * 0.25};
    (void)hipMalloc(&on_device, sizeof cells);
    (void)hipMalloc(&sums, (ITEMS + 1) * sizeof *sums);
    (void)hipMemcpy(on_device, cells, sizeof cells, hipMemcpyHostToDevice);
    for (int round = 0; argc > 1 && round < atoi(argv[1]); round++) {
        next_round();
        hipLaunchKernelGGL(visit, 2, dim3(WIDTH, HEIGHT), 0, 0, on_device, sums);
        (void)hipDeviceSynchronize();
    }
}
