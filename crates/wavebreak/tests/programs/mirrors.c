// Over 1 GiB of equal numbers, which are the same MiB of memory again and again.
#define _GNU_SOURCE
#include <sys/mman.h>
#include <unistd.h>

enum { MIB = 1 << 20, COPIES = 1100 };

int main(void) {
    int file = memfd_create("mirrored", 0);
    if (ftruncate(file, MIB) != 0) return 1;
    long *mirrors = mmap(NULL, (size_t)COPIES * MIB, PROT_NONE, MAP_SHARED, file, 0);
    for (size_t copy = 0; copy < COPIES; copy++)
        mmap((char *)mirrors + copy * MIB, MIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0);
    for (size_t i = 0; i < MIB / sizeof *mirrors; i++) mirrors[i] = 7;
    return 0; // mark: mapped
}
