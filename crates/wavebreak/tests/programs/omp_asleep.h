/* Tells whether a thread that has put its id into `lwps` sleeps in the kernel. */
#include <stdio.h>
#include <string.h>

static int lwps[5];

static int is_asleep(int number) {
  char text[300] = "";
  snprintf(text, sizeof text, "/proc/self/task/%d/stat", __atomic_load_n(&lwps[number], __ATOMIC_SEQ_CST));
  FILE *file = fopen(text, "r");
  if (!file) return 0;
  int result = fgets(text, sizeof text, file) && strstr(text, ") S ");
  fclose(file);
  return result;
}
