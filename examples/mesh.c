// Two bugs: one region's result never comes back, and the other maps a structure without its array.
#include <stdio.h>
#include <stdlib.h>

struct grid {
    int count;
    float *cells;
};

static void fill(float *cells, int count) {
#pragma omp target map(to : cells[0:count])
    for (int i = 0; i < count; i++)
        cells[i] += 1;
}

static float total(const struct grid *grid) {
    float sum = 0;
#pragma omp target map(to : grid[0:1]) map(tofrom : sum)
    for (int i = 0; i < grid->count; i++)
        sum += grid->cells[i];
    return sum;
}

int main(void) {
    struct grid grid = {64, calloc(64, sizeof(float))};
    fill(grid.cells, grid.count);
    printf("total = %g\n", total(&grid));
    free(grid.cells);
}
