// y = a * x + y: set up by the host's threads, computed on the GPU.
#include <stdio.h>

enum { N = 256 };

static void saxpy(int n, float a, const float *x, float *y) {
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(4) \
    map(to : x[0:n]) map(tofrom : y[0:n])
    for (int i = 0; i < n; i++) {
        float t = a * x[i];
        y[i] += t;
    }
}

int main(void) {
    float x[N], y[N];
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < N; i++) {
        x[i] = i;
        y[i] = 1;
    }
    saxpy(N, 2, x, y);

    float sum = 0;
    for (int i = 0; i < N; i++)
        sum += y[i];
    printf("sum = %g, expected %d\n", sum, N * N);
    return sum != N * N;
}
