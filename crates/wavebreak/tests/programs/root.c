/* A kernel that needs the GPU's math library. */
#include <math.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    double x = 27 * argc;
#pragma omp target map(tofrom: x)
    x = cbrt(x);
    printf("%g\n", x);
}
