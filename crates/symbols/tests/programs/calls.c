/* Every kind of frame: inlined, recursive, tail-called, called back, and in a signal handler. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "helpers.h"

#define KEEP __attribute__((noinline))

struct pair {
    long first, second;
};

volatile int sink;
int table[4] = {4, 3, 2, 1};
const char *greeting = "hello";
_Thread_local int per_thread = 7;

KEEP void leaf(int value)
{
    sink = value; // mark: leaf
}

static inline int twice(int value)
{
    int doubled = clamp(value * 2, 1000);
    leaf(doubled); // mark: inlined
    return doubled + sink;
}

KEEP int forgets(int passed, double scale)
{
    sink = (int)(passed * scale);
    leaf(1); // mark: forgotten
    return sink;
}

KEEP int lands(int value)
{
    leaf(value + 1);
    return sink + 1;
}

KEEP int jumps(int value)
{
    sink = value;
    return lands(value * 3);
}

KEEP long splits(struct pair pair, int count)
{
    int squares[count];
    for (int i = 0; i < count; i++)
        squares[i] = i * i;
    leaf(squares[count - 1]);
    return pair.first * sink + pair.second; // mark: pieces
}

KEEP int descends(int depth)
{
    if (depth == 0) {
        int bottom = twice(sink + 21);
        return bottom;
    }
    sink = descends(depth - 1);
    return sink + depth;
}

static int compares(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right; // mark: callback
}

static void handles(int number)
{
    leaf(number);
    sink = per_thread;
}

int main(int argc, char **argv)
{
    struct pair pair = {argc + 10, 20};
    (void)argv;
    forgets(42, 0.5);
    jumps(5);
    splits(pair, argc + 2);
    descends(argc + 1);
    qsort(table, 4, sizeof table[0], compares);
    signal(SIGUSR1, handles);
    raise(SIGUSR1);

    int total = 0;
#pragma omp parallel for reduction(+ : total) num_threads(2)
    for (int i = 0; i < 4; i++) {
        int term = table[i] * argc;
        total += term; // mark: region
    }
    printf("%s %d\n", greeting, total);
    return 0;
}
