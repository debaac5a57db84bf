// Control flow for stepping: calls, inlined calls, recursion, callbacks and a longjmp.
#include <setjmp.h>
#include <stdlib.h>

static jmp_buf escape;
volatile int seed = 4, sink;

static inline int square(int value) {
    return value * value;
}

static inline int sum_of_squares(int a, int b) {
    int first = square(a);
    sink = first;
    return first + square(b); // mark: inlined
}

__attribute__((noinline)) int factorial(int n) {
    if (n <= 1)
        return 1; // mark: bottom
    int rest = factorial(n - 1);
    sink = rest;
    return n * rest;
}

__attribute__((noinline)) double halve(double value, int times) {
    for (int i = 0; i < times; i++) { // mark: halve
        value /= 2;
        sink = i;
    }
    return value; // mark: halved
}

__attribute__((noinline)) void leave(int code) {
    sink = code;
    longjmp(escape, code);
}

__attribute__((noinline)) int work(int n) {
    int total = sum_of_squares(n, seed);
    total += factorial(n);
    sink = (int)halve(total, seed);
    switch (total % 3) {
    case 0:
        sink = 10;
        break;
    case 1:
        sink = 11;
        break;
    default:
        sink = 12;
    }
    return total;
}

int main(void) {
    sink = work(seed); // mark: start
    sink = work(seed - 1);
    if (setjmp(escape) == 0)
        leave(seed); // mark: jump
    sink = 0; // mark: caught
    return 0; // mark: end
}
