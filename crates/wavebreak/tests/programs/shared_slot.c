// An optimiser gives `probe` and `count` one place on the stack. The directive's line does not name `probe`.
#include <stdio.h>

#define PROBE() { int probe = 0; _Pragma("omp target map(to: probe)") probe = 1; printf("%d\n", probe); }

int main(void) {
    PROBE()
    int count = 0;
#pragma omp target map(tofrom: count)
    count += 2;
    printf("%d\n", count);
}
