/* Crashes with a stack that is damaged in the way that its argument names. */
#include <string.h>

void (*volatile wild)(void);

static void crashes(void)
{
    __builtin_trap();
}

static void damages(char how)
{
    void **saved = __builtin_frame_address(0);
    if (how == 'c')
        saved[0] = saved;
    if (how == 'i')
        saved[0] = saved - 8;
    if (how == 'f')
        memset(saved, 0x41, 2 * sizeof *saved);
    if (how == 'w')
        wild();
    crashes();
}

static void passes(char how)
{
    damages(how);
}

int main(int argc, char **argv)
{
    passes(argc > 1 ? argv[1][0] : 0);
    return 0;
}
