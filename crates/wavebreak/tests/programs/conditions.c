// Launches one kernel as often as its argument says. Each item calls `probe` for each step.
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 3 };

struct cell {
    short id;
    unsigned char flags;
    double weight;
};

#pragma omp declare target
long limit = 11;

// The index is 0, but keeps the optimiser from passing the weight in place of the cell.
__attribute__((noinline)) double probe(int i, int step, float x, const struct cell *cell) {
    return i + step + x + cell[limit - 11].weight + limit; // mark: probe
}
#pragma omp end declare target

__attribute__((noinline)) void next_round(void) {
    fflush(stdout); // mark: round
}

int main(int argc, char **argv) {
    struct cell cells[ITEMS];
    double sums[ITEMS];
    for (int i = 0; i < ITEMS; i++) cells[i] = (struct cell){-i, 200 + i % 50, i * 0.25};
    for (int round = 0; argc > 1 && round < atoi(argv[1]); round++) {
        next_round();
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(THREADS) map(to : cells) map(from : sums)
        for (int item = 0; item < ITEMS; item++) {
            int i = item;
            double sum = 0;
            for (int step = 0; step < STEPS; step++)
                sum += probe(i, step, i * 0.5f + step, &cells[i]); // mark: loop
            sums[i] = sum;
        }
        printf("last %g\n", sums[ITEMS - 1]);
    }
}
