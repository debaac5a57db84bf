// Values of several kinds in a kernel.
#include <stdio.h>

enum phase { SOLID, LIQUID };
struct cell { double heat; enum phase phase; unsigned flags : 3; char name[4]; };

int main(void) {
    struct cell cells[2] = {{1.5, LIQUID, 5, "ab"}, {2.5, SOLID, 1, "cd"}};
    double total = 0;
#pragma omp target map(to : cells) map(from : total)
    {
        struct cell *second = &cells[1];
        struct cell copy = cells[0];
        float weights[3] = {1, 2, 4};
        total = copy.heat * weights[2] + second->heat; // mark: kernel
    }
    printf("total %g\n", total);
    return 0;
}
