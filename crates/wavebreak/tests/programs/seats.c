/* Target regions that say what OpenMP tells each of their threads. */
#include <omp.h>
#include <stdio.h>
#include <string.h>

#pragma omp declare target
int total;

__attribute__((noinline)) void seat(int number, int size, int level, int team)
{
#pragma omp atomic
    total += 1 + number + size + level + team + omp_is_initial_device(); // mark: seat
}

__attribute__((noinline)) void report(void)
{
    seat(omp_get_thread_num(), omp_get_num_threads(), omp_get_level(), omp_get_team_num());
}
#pragma omp end declare target

static void generic(int tag)
{
#pragma omp target teams num_teams(2) thread_limit(128) // mark: generic
    {
        report(); // mark: serial
#pragma omp parallel num_threads(70) // mark: parallel
        {
            int own = tag + omp_get_thread_num();
            report(); // mark: member
#pragma omp parallel num_threads(2) if (own > 0)
            report(); // mark: nested
        }
    }
}

static void combined(int tag)
{
    int cells[8] = {0};
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(4) map(tofrom : cells) // mark: combined
    for (int i = 0; i < 8; i++) {
        cells[i] = tag + i;
        report(); // mark: loop
    }
    printf("last %d\n", cells[7]);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "generic") == 0)
        generic(7); // mark: call
    else if (strcmp(mode, "combined") == 0)
        combined(10);
    else if (strcmp(mode, "nowait") == 0) {
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp target nowait
        report();
    } else {
#pragma omp parallel num_threads(2)
        generic(20 + omp_get_thread_num());
    }
    return 0;
}
