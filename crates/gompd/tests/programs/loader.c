/* Opens a library privately, says where things are, and waits for the end of its input. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

int main(int count, char **arguments) {
  const struct link_map *library = count == 2 ? dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL) : NULL;
  if (!library) return 1;
  printf("%lu\n%lu\n", (unsigned long)&_r_debug, library->l_addr);
  fflush(stdout);
  return getchar() != EOF;
}
