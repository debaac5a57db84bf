/* Has no GPU code of its own, and calls the library that its argument names. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
  void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (!library) return 1;
  int (*square)(int) = (int (*)(int))dlsym(library, "square");
  printf("%d\n", square(7));
}
