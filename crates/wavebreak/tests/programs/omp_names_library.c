/* Passes for LLVM's runtime, and names its argument as the OMPD library. */
#include <stddef.h>

const char **ompd_dll_locations;
long ompd_state = 1;

void __kmpc_fork_call(void) {}

int main(int count, char **arguments) {
  static const char *locations[] = {NULL, NULL};
  locations[0] = arguments[count - 1];
  ompd_dll_locations = locations;
#pragma omp parallel num_threads(3)
  {
#pragma omp masked filter(2)
    locations[1] = NULL; // mark: member
  }
  return 0; // mark: named
}
