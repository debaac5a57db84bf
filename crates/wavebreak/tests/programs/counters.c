// A reduction over a loop whose bounds are not constant, and a loop that goes in threes.
#include <stdio.h>

#pragma omp declare target
double weigh(int at, const double *weights) {
    return at * weights[at]; // mark: weigh
}
#pragma omp end declare target

int main(void) {
    double x[16] = {0}, y[16], sum = 0;
    int n = 16, shift = 42;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(4) reduction(+ : sum) map(shift) // mark: launch
    for (int i = 2; i < n; i++) {
        double term = weigh(i, x);
        y[i] = term + shift;
        sum += term;
    }
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(8)
    for (int j = 0; j < n; j += 3)
        y[j] = j; // mark: threes
#pragma omp parallel for num_threads(2)
    for (long k = n; k > 2; k--)
        y[k - 1] = weigh(k - 1, x); // mark: host
    printf("%g %g\n", sum, y[3]);
}
