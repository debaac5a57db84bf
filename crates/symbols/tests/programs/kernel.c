/* A kernel that calls device functions two deep. */
#include <omp.h>
#include <stdio.h>

#pragma omp declare target
int bias = 3;

__attribute__((noinline)) double scale(double x, int k)
{
    double product = x * k;
    return product + bias; // mark: scale
}

__attribute__((noinline)) double shift(double x, int k)
{
    double scaled = scale(x, k + 1); // mark: shift
    return scaled + k;
}
#pragma omp end declare target

int main(void)
{
    int on_host = 1;
    double values[8];
    for (int i = 0; i < 8; i++)
        values[i] = i;
#pragma omp target teams distribute parallel for map(tofrom : values, on_host) num_teams(1) num_threads(1)
    for (int i = 0; i < 8; i++) {
        double shifted = shift(values[i], i); // mark: body
        values[i] = shifted;
        on_host = omp_is_initial_device();
    }
    printf("%g %d\n", values[5], on_host);
    return 0;
}
