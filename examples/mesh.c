// A bug: the target region maps the structure, but not the array that it points to.
#include <stdio.h>
#include <stdlib.h>

struct grid {
    int count;
    float *cells;
};

static float total(const struct grid *grid) {
    float sum = 0;
#pragma omp target map(to : grid[0:1]) map(tofrom : sum)
    for (int i = 0; i < grid->count; i++)
        sum += grid->cells[i];
    return sum;
}

int main(void) {
    struct grid grid = {64, calloc(64, sizeof(float))};
    printf("total = %g\n", total(&grid));
    free(grid.cells);
}
