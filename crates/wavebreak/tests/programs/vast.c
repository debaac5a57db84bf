// More data and more frames than a debugger shows. An argument gives the depth of a recursion.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MIB = 1 << 20 };

int numbers[64 * MIB];
char letters[2 * MIB], copy[2 * MIB];
char *text = letters;

int bottom(void) {
    return 0; // mark: bottom
}

static int descend(int depth) {
    return depth == 0 ? bottom() : descend(depth - 1) + 1;
}

static void *start(void *depth) {
    descend(atoi(depth));
    return NULL;
}

int main(int argc, char **argv) {
    memset(letters, 'x', MIB + 1);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 * MIB);
    pthread_create(&thread, &attributes, start, argc > 1 ? argv[1] : "0");
    return pthread_join(thread, NULL) + numbers[0] + copy[0];
}
