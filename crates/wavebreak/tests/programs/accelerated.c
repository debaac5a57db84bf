// Two OpenACC regions in one function.
#include <openacc.h>
#include <stdio.h>

enum { N = 8 };

static void update(int *restrict cells, int step) {
#pragma acc parallel loop gang num_gangs(2) copy(cells[0:N]) // mark: first
    for (int i = 0; i < N; i++) {
        int square = i * i;
        cells[i] = square + step; // mark: parallel
    }
#pragma acc kernels copy(cells[0:N]) // mark: second
    for (int j = 0; j < N; j++) {
        int twice = 2 * cells[j];
        cells[j] = twice + !acc_on_device(acc_device_host); // mark: kernels
    }
}

int main(void) {
    int cells[N] = {0};
    update(cells, 3); // mark: call
    printf("last %d\n", cells[N - 1]);
}
