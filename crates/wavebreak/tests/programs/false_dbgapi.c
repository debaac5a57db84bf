// Stands in for AMD's debugger library. Every other function of it is linked to `refuse`.
#include <stdint.h>

void amd_dbgapi_get_version(uint32_t *major, uint32_t *minor, uint32_t *patch) {
    *major = 0;
    *minor = MINOR;
    *patch = 1;
}

int refuse(void) {
    return -1;
}
