// Lengthens the dynamic linker's list to as many entries as the argument says, and tells the debugger.
#include <link.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int missing = atoi(argv[1]) - 1;
    struct link_map *last = _r_debug.r_map;
    for (; last->l_next; last = last->l_next) missing--;

    struct link_map *added = calloc(missing, sizeof *added);
    for (int i = 0; i + 1 < missing; i++) added[i].l_next = &added[i + 1];
    last->l_next = added;
    ((void (*)(void))_r_debug.r_brk)();
    last->l_next = NULL;
    return 0;
}
