// A host parallel region, then kernels with a structure and a device function. An argument plants a bug.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 64 };

struct field {
    int count;
    double scale;
    double *values;
};

#pragma omp declare target
__attribute__((noinline)) double weigh(double value, int weight) {
    double weighed = value * weight;
    return weighed + 1; // mark: weighed
}
#pragma omp end declare target

static void scale(struct field *field, double *values) {
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(4) \
    map(to : field[0:1]) map(tofrom : values[0:N])
    for (int i = 0; i < N; i++) {
        double scaled = field->scale * values[i];
        values[i] = weigh(scaled, i); // mark: kernel
    }
}

static double through_host_pointer(struct field *field) {
    double last = 0;
#pragma omp target map(to : field[0:1]) map(from : last)
    last = field->values[field->count - 1]; // mark: unmapped
    return last;
}

static void give_up(int reason) {
#pragma omp target
    if (reason > 0)
        abort(); // mark: abort
    else if (reason < 0)
        __builtin_trap(); // mark: trap
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    struct field field = {N, 0.5, malloc(N * sizeof(double))};
    double *values = field.values;
#pragma omp parallel for num_threads(3)
    for (int i = 0; i < N; i++) {
        int member = omp_get_thread_num();
        values[i] = i + 0 * member; // mark: host
    }
    if (strcmp(mode, "no-kernel") == 0)
        return 7;
    if (strcmp(mode, "abort") == 0)
        give_up(argc);
    if (strcmp(mode, "trap") == 0)
        give_up(-argc);
    scale(&field, values);
    if (strcmp(mode, "unmapped") == 0) {
        printf("last is at %p\n", (void *)&values[N - 1]);
        fflush(stdout);
        through_host_pointer(&field);
    }

    int on_host = 1, spins = strcmp(mode, "endless") == 0;
#pragma omp target map(tofrom : on_host, spins)
    {
        on_host = omp_is_initial_device();
        printf("hello from the kernel\n");
        while (*(volatile int *)&spins) {} // mark: endless
    }
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += values[i]; // mark: summed
    printf("sum %g on the %s\n", sum, on_host ? "host" : "GPU");
    free(values);
}
