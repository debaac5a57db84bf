/* An OMPD library that never finishes loading. It says so on descriptor 9. */
#include <stdio.h>
#include <unistd.h>

static __attribute__((constructor)) void stick(void) {
  dprintf(9, "the library is stuck\n");
  sleep(600);
}
