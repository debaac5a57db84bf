/* An OMPD library that crashes when it is loaded. */
#include <stdlib.h>

static __attribute__((constructor)) void crash(void) { abort(); }
