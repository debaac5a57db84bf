// A function that starts with a region which shares nothing, and so has no line of its own.
#include <stdio.h>

static void greet(int unused) {
#pragma omp parallel num_threads(2) // mark: region
    puts("inside");
    (void)unused;
}

int main(void) {
    greet(7); // mark: call
}
