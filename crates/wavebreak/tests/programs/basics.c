// Plain sequential code. An argument chooses how it ends.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct point {
    int x, y;
};

int calls, *nowhere;
struct point corners[2] = {{1, 2}, {3, 4}};

static int area(const struct point *corner) {
    int result = corner->x * corner->y;
    calls++; // mark: count
    return result; // mark: counted
}

static int total(int rounds) {
    int sum = 0; // mark: total
    for (int round = 0; round < rounds; round++)
        sum += area(&corners[round % 2]); // mark: round
    return sum; // mark: summed
}

int crash(int *pointer) {
    return *pointer; // mark: crash
}

static void smash(void) {
    void **frame = __builtin_frame_address(0);
    frame[0] = frame;
    calls = 0; // mark: smashed
}

int main(int argc, char **argv) {
    int sum = total(6); // mark: start
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "crash") == 0)
        crash(nowhere);
    if (strcmp(mode, "smash") == 0)
        smash();
    if (strcmp(mode, "echo") == 0) {
        char line[64] = "";
        for (int i = 2; i < argc; i++)
            printf("[%s]", argv[i]);
        printf("[%s]", getenv("GREETING") ? getenv("GREETING") : "unset");
        fflush(stdout);
        printf("[%s]\n", fgets(line, sizeof line, stdin) ? strtok(line, "\n") : "no input");
    }
    for (int i = 0; i < 3000000; i++) sum += i & 1; // mark: long-line
    printf("sum %d\n", sum); // mark: end
    return strcmp(mode, "fail") == 0 ? 9 : 0;
}
