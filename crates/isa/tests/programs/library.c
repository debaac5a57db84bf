/* Pulls much of the device's C library into the image, beside vectorised loops. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  (void)argv;
  float x[256];
  short h[256];
  double sum = 0;
#pragma omp target teams distribute parallel for simd map(from : x, h) reduction(+ : sum)
  for (int i = 0; i < 256; i++) {
    x[i] = i > argc ? (float)i * 0.5f : -(float)i;
    h[i] = (short)(i * argc);
    sum += x[i];
  }
#pragma omp target
  {
    char *text = malloc(64);
    if (!text) abort();
    snprintf(text, 64, "%g", pow(sum, 0.3) + sin(sum) + expf(x[3]) + h[7]);
    puts(text);
    free(text);
  }
}
