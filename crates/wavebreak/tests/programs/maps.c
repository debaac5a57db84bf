// Mistakes in mapping. The arguments name the cases to run, and after `fixed` they run corrected.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CASE __attribute__((noinline)) static int
enum { N = 96 };

struct grid {
    int n;
    int *cells;
};

struct record {
    int head[4];
    int body[8];
    int tail[4];
};

static int fixed;

static int *counting(void)
{
    int *numbers = malloc(N * sizeof *numbers);
    if (!numbers)
        abort();
    for (int i = 0; i < N; i++)
        numbers[i] = i;
    return numbers;
}

#ifdef _OPENMP
#include <omp.h>

int table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
#pragma omp declare target(table)

CASE listed(void)
{
    int *heap = counting(), square[4][8] = {{0}};
    struct record record = {{1}, {2}, {3}};
    struct grid mesh = {N, NULL}, *grid = &mesh, other = {N, counting()};
    int *buffer = omp_target_alloc(10 * sizeof *buffer, 0); // mark: alloc
#pragma omp target enter data map(to: heap[8:16]) // mark: enter
#pragma omp target data map(to: square[1:2][0:8], record.body) // mark: data
    {
        heap[10] = -1;
#pragma omp target map(to: grid[0:1], other.cells[0:N], heap[8:16]) is_device_ptr(buffer) // mark: target
        {
            square[2][3] = 7;
            buffer[0] = heap[9] + record.body[0] + grid->n + other.cells[1] + table[1]; // mark: inside
        }
        puts("launched"); // mark: after
    }
#pragma omp target exit data map(release: heap[8:16])
    omp_target_free(buffer, 0);
    free(other.cells);
    free(heap);
    return 1; // mark: empty
}

CASE section(void)
{
    int *a = counting(), *b = counting(), count = fixed ? N : N - 1, sum = 0;
#pragma omp target map(to: a[0:count], b[0:N]) map(tofrom: sum) // mark: section-map
    for (int i = 0; i < N; i++)
        sum += a[i] + b[i]; // mark: section
    free(a);
    free(b);
    return sum == N * (N - 1);
}

// Packed by libgomp, the element after either array is the first of the other.
CASE neighbour(void)
{
    int a[N] = {0}, b[N] = {0}, last = fixed ? N - 1 : N;
#pragma omp target data map(tofrom: a, b) // mark: neighbour-map
#pragma omp target
    {
        // cppcheck-suppress arrayIndexOutOfBounds
        a[last] = 1; // mark: neighbour-a
        // cppcheck-suppress arrayIndexOutOfBounds
        b[last] = 2; // mark: neighbour-b
    }
    return a[N - 1] + b[N - 1] == 3;
}

CASE allocation(void)
{
    int *buffer = omp_target_alloc(10 * sizeof *buffer, 0); // mark: allocation-map
    int first = fixed ? 0 : 1, seen = 0;
#pragma omp target is_device_ptr(buffer) map(from: seen)
    {
        buffer[first + 9] = 5; // mark: allocation
        seen = 5;
    }
    omp_target_free(buffer, 0);
    return seen == 5;
}

CASE stale(void)
{
    int *a = counting(), seen = 0;
#pragma omp target data map(to: a[0:N]) // mark: stale-map
    {
        a[7] = 70;
        if (fixed) {
#pragma omp target update to(a[0:N])
        }
#pragma omp target map(to: a[0:N]) map(from: seen) // mark: stale-launch
        seen = a[7]; // mark: stale
    }
    free(a);
    return seen == 70;
}

CASE global(void)
{
    int seen = 0;
    table[2] = 30;
    if (fixed) {
#pragma omp target update to(table)
    }
#pragma omp target map(from: seen)
    seen = table[2]; // mark: global
    return seen == 30;
}

static void twice(int *a)
{
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(4) map(to: a[0:N]) // mark: lost-map
    for (int i = 0; i < N; i++)
        a[i] *= 2; // mark: lost
}

CASE lost(void)
{
    int *a = counting();
#pragma omp target data if (fixed) map(tofrom: a[0:N])
    twice(a);
    int result = a[5];
    free(a);
    return result == 10;
}

CASE unwritten(void)
{
    int *a = counting();
#pragma omp target data if (fixed) map(tofrom: a[0:N])
#pragma omp target map(from: a[0:N]) // mark: unwritten-map
    for (int i = 0; i < N; i++)
        a[i] = a[i] > 4 ? 1 : i; // mark: unwritten
    int result = a[5];
    free(a);
    return result == 1;
}

__attribute__((noinline)) int fourth_cell(struct grid *grid)
{
    int sum = 0;
#pragma omp target map(to: grid[0:1]) map(tofrom: sum) // mark: deep-map
    sum += grid->cells[3]; // mark: deep
    return sum;
}

CASE deep(void)
{
    struct grid mesh = {N, counting()};
#pragma omp target enter data if (fixed) map(to: mesh)
#pragma omp target enter data if (fixed) map(to: mesh.cells[0:N])
    int sum = fourth_cell(&mesh);
#pragma omp target exit data map(delete: mesh.cells[0:N])
#pragma omp target exit data map(delete: mesh)
    free(mesh.cells);
    return sum == 3;
}

CASE pointer(void)
{
    int *a = counting(), seen = 0;
#pragma omp target data if (fixed) map(to: a[0:N])
#pragma omp target map(from: seen) // mark: pointer-map
    seen = a[3]; // mark: pointer
    free(a);
    return seen == 3;
}

static int fetch(int *device)
{
    int seen = 0;
#pragma omp target is_device_ptr(device) map(from: seen)
    seen = device[3]; // mark: fetch
    return seen;
}

CASE unmapped(void)
{
    int *a = counting(), *device = NULL, seen = 0;
#pragma omp target enter data map(to: a[0:N])
#pragma omp target data use_device_ptr(a)
    device = a;
    seen = fixed ? fetch(device) : 0;
#pragma omp target exit data map(delete: a[0:N]) // mark: unmapped-end
    seen = fixed ? seen : fetch(device);
    free(a);
    return seen == 3;
}

// The other array keeps libgomp's block alive.
CASE partly(void)
{
    int *a = counting(), *b = counting(), *device = NULL, seen = 0;
#pragma omp target enter data map(to: a[0:N], b[0:N])
#pragma omp target data use_device_ptr(a)
    device = a;
    seen = fixed ? fetch(device) : 0;
#pragma omp target exit data map(delete: a[0:N]) // mark: partly-end
    seen = fixed ? seen : fetch(device);
#pragma omp target exit data map(delete: b[0:N])
    free(a);
    free(b);
    return seen == 3;
}

CASE freed(void)
{
    int *a = counting(), seen = 0;
    int *device = omp_target_alloc(N * sizeof *a, 0);
    omp_target_memcpy(device, a, N * sizeof *a, 0, 0, 0, omp_get_initial_device());
    seen = fixed ? fetch(device) : 0;
    omp_target_free(device, 0); // mark: freed-end
    seen = fixed ? seen : fetch(device);
    free(a);
    return seen == 3;
}

CASE on_host(void)
{
    int *a = counting(), *device = NULL, seen = 0;
#pragma omp target data map(to: a[0:N]) // mark: on_host-map
    {
#pragma omp target data use_device_ptr(a)
        device = a;
        seen = fixed ? fetch(device) : device[3]; // mark: on_host
    }
    free(a);
    return seen == 3;
}

// What follows is correct, and looks like one of the mistakes above.

CASE scratch(void)
{
    int work[N], sum = 0;
#pragma omp target data map(alloc: work)
    {
#pragma omp target
        for (int i = 0; i < N; i++)
            work[i] = i;
#pragma omp target map(tofrom: sum)
        for (int i = 0; i < N - 1; i++)
            sum += work[i];
    }
    return sum == (N - 1) * (N - 2) / 2;
}

CASE released(void)
{
    int *a = counting(), *device = NULL;
#pragma omp target enter data map(to: a[0:N])
#pragma omp target data use_device_ptr(a)
    device = a;
    free(a);
    int seen = 0;
#pragma omp target is_device_ptr(device) map(from: seen)
    seen = device[0] + device[1] + device[2];
    return seen == 3;
}

CASE overwritten(void)
{
    int *a = counting(), other[N] = {[3] = 9}, seen = 0;
#pragma omp target data map(to: a[0:N])
#pragma omp target data use_device_ptr(a)
    {
        omp_target_memcpy(a, other, sizeof other, 0, 0, 0, omp_get_initial_device());
        seen = fetch(a);
    }
    free(a);
    return seen == 9;
}

CASE next_batch(void)
{
    int *a = counting(), sum = 0;
#pragma omp target data map(to: a[0:N])
    for (int batch = 1; batch <= 2; batch++) {
        a[1] = 10 * batch;
#pragma omp target map(tofrom: sum)
        sum += a[1];
#pragma omp target update to(a[0:N])
    }
    free(a);
    return sum == 11;
}

CASE cleared(void)
{
    int *a = counting(), seen = 0;
#pragma omp target data map(to: a[0:N])
    {
        memset(a, 0, N * sizeof *a);
#pragma omp target map(from: seen)
        seen = a[7];
    }
    free(a);
    return seen == 7;
}

#else
#include <openacc.h>

CASE acc_section(void)
{
    int *a = counting(), *b = counting(), count = fixed ? N : N - 1, seen = 0;
#pragma acc serial copyin(a[0:count], b[0:N]) copyout(seen) // mark: acc_section-map
    seen = a[N - 1] + b[0]; // mark: acc_section
    free(a);
    free(b);
    return seen == N - 1;
}

CASE acc_stale(void)
{
    int *a = counting(), seen = 0;
    acc_copyin(a, N * sizeof *a); // mark: acc_stale-map
    a[7] = 70;
#pragma acc update device(a[0:N]) if (fixed)
#pragma acc serial present(a[0:N]) copyout(seen)
    seen = a[7]; // mark: acc_stale
    acc_delete(a, N * sizeof *a);
    free(a);
    return seen == 70;
}

CASE acc_lost(void)
{
    int *a = counting();
#pragma acc data copy(a[0:N]) if (fixed)
#pragma acc serial copyin(a[0:N]) // mark: acc_lost-map
    a[5] = 10; // mark: acc_lost
    int result = a[5];
    free(a);
    return result == 10;
}

CASE acc_deep(void)
{
    struct grid mesh = {N, counting()};
    int seen = 0;
#pragma acc data copyin(mesh) // mark: acc_deep-map
#pragma acc data copyin(mesh.cells[0:N]) if (fixed)
#pragma acc serial copyout(seen)
    seen = mesh.cells[3]; // mark: acc_deep
    free(mesh.cells);
    return seen == 3;
}

static int acc_fetch(int *device)
{
    int seen = 0;
#pragma acc serial deviceptr(device) copyout(seen)
    seen = device[3]; // mark: acc_fetch
    return seen;
}

CASE acc_freed(void)
{
    int *a = counting(), seen = 0;
    int *device = acc_malloc(N * sizeof *a);
    acc_memcpy_to_device(device, a, N * sizeof *a);
    seen = fixed ? acc_fetch(device) : 0;
    acc_free(device); // mark: acc_freed-end
    seen = fixed ? seen : acc_fetch(device);
    free(a);
    return seen == 3;
}

CASE acc_on_host(void)
{
    int *a = counting(), seen = 0;
#pragma acc data copyin(a[0:N]) // mark: acc_on_host-map
    {
        int *device = acc_deviceptr(a);
        seen = fixed ? acc_fetch(device) : device[3]; // mark: acc_on_host
    }
    free(a);
    return seen == 3;
}

// The table loses `a` before the kernel that uses it has run.
CASE acc_queued(void)
{
    int *a = counting(), *b = counting();
#pragma acc enter data copyin(a[0:N], b[0:N])
    for (int round = 0; round < 4; round++) {
#pragma acc serial present(a[0:N]) async(1)
        a[3] += 1;
    }
#pragma acc exit data copyout(a[0:N]) async(1)
#pragma acc wait
#pragma acc exit data delete(b[0:N])
    int result = a[3];
    free(a);
    free(b);
    return result == 7;
}
#endif

int main(int count, char **arguments)
{
#define NAMED(function) {#function, function}
    const struct {
        const char *name;
        int (*run)(void);
    } cases[] = {
#ifdef _OPENMP
        NAMED(listed), NAMED(section), NAMED(neighbour), NAMED(allocation), NAMED(stale),
        NAMED(global), NAMED(lost), NAMED(unwritten), NAMED(deep), NAMED(pointer), NAMED(unmapped),
        NAMED(partly), NAMED(freed), NAMED(on_host), NAMED(scratch), NAMED(overwritten),
        NAMED(next_batch), NAMED(cleared), NAMED(released),
#else
        NAMED(acc_section), NAMED(acc_stale), NAMED(acc_lost), NAMED(acc_deep), NAMED(acc_freed),
        NAMED(acc_on_host), NAMED(acc_queued),
#endif
    };
    for (int i = 1; i < count; i++) {
        fixed |= !strcmp(arguments[i], "fixed");
        for (size_t j = 0; j < sizeof cases / sizeof *cases; j++)
            if (!strcmp(arguments[i], cases[j].name))
                printf("%s %s\n", cases[j].name, cases[j].run() ? "right" : "wrong");
    }
}
