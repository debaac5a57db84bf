// Values that the optimiser splits, moves to registers or removes.
#include <complex.h>

struct pair { int first; int second; };
struct wide { long a; double b; };
struct large { long items[4]; };
volatile int sink;

__attribute__((noinline)) void touch(int n) { sink = n; __asm__ volatile("" ::: "memory", "rdi", "rsi", "xmm0"); }

static inline int through(const struct pair *pair, const int *number) {
    touch(pair->first); // mark: synthetic
    return pair->second + *number;
}

__attribute__((noinline)) int split(int kept, int lost) {
    struct pair pair = {kept, kept * 3};
    int local = kept + 1;
    const int constant = 17;
    touch(lost);
    touch(pair.second); // mark: split
    return through(&pair, &local) + constant;
}

__attribute__((noinline)) double changed(int n, double x) {
    n = sink + 1;
    touch(n);
    touch(n + 1); // mark: changed
    return n + x;
}

__attribute__((noinline)) struct wide give_wide(void) { return (struct wide){sink, 2.5}; }
__attribute__((noinline)) struct large give_large(void) { return (struct large){{sink, 2, 3, 4}}; }
__attribute__((noinline)) long double give_extended(void) { return sink / 4.0L; }
__attribute__((noinline)) float complex give_complex(void) { return sink + 2.0f * I; }
__attribute__((noinline)) __int128 give_huge(void) { return (__int128)sink << 70; }
__attribute__((noinline)) const char *give_text(void) { return sink ? "text" : ""; }

int main(void) {
    sink = split(5, 9);
    sink = changed(7, 1.5);
    sink = give_wide().b;
    sink = give_large().items[3];
    sink = give_extended() + 1;
    sink = cimagf(give_complex());
    sink = give_huge() >> 70;
    sink = *give_text();
    return 0;
}
