/* OpenACC. Prints the same whether its region runs on the GPU or on the host. */
#include <stdio.h>

int main(void) {
  int bins[8] = {0};
#pragma acc parallel loop gang num_gangs(3) num_workers(4) copy(bins)
  for (int row = 0; row < 10; row++) {
    int offset = row * row;
#pragma acc loop worker
    for (int column = 0; column < 50; column++) {
#pragma acc atomic
      bins[(offset + column * column) % 8] += column;
    }
  }
  for (int bin = 0; bin < 8; bin++) printf("%d\n", bins[bin]);
}
