// What the tests of editors stop in. The first argument chooses a case.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <omp.h>
#include <string>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <vector>

struct Point {
    int x, y;
} origin = {1, 2};

struct Shape {
    virtual ~Shape() = default;
};

struct Circle : Shape {
    double radius = 2.5;
};

volatile int is_released, turns;

int square(int n) {
    return n * n; // mark: square
}

int count() {
    int total = 0;
    for (int i = 0; i < 10; i++)
        total += square(i); // mark: loop
    origin.y = total;
    return total; // mark: done
}

void spin() {
    puts("spinning");
    while (!is_released)
        turns = turns + 1; // mark: spin
}

int team(int size) {
    int sum = 0;
#pragma omp parallel num_threads(size)
    {
        int member = omp_get_thread_num();
#pragma omp barrier
#pragma omp atomic
        sum += member;
        square(member); // mark: member
#pragma omp barrier
    }
    return sum;
}

void values() {
    std::vector<int> big(2000000);
    big.back() = 42;
    std::map<std::string, int> ages = {{"ada", 36}, {"alan", 41}};
    std::list<int> chain = {7, 8};
    std::string text = "héllo";
    Point *pointer = &origin, *nothing = nullptr, corners[2][2] = {{{1, 2}}, {{5, 6}, {7, 8}}};
    Circle circle;
    Shape *shape = &circle;
    int depth = 1;
    {
        int depth = 2;
        printf("%d %d %d\n", ages["ada"], pointer->x, pointer->y); // mark: shown
    }
}

int echo(char **words) {
    char folder[4096];
    for (; *words; words++)
        printf("%s|", *words);
    printf("%s|%s|", getcwd(folder, sizeof folder), getenv("GREETING"));
    printf("%s|%s\n", getenv("PATH") ? "a path" : "no path", getchar() == EOF ? "no input" : "input");
    for (int i = 0; i < 100000; i++)
        fputs("é", stdout);
    fputs("a complaint\n", stderr);
    return 3;
}

// Four pages, of which the two in the middle are missing.
int holes() {
    char *pages = static_cast<char *>(mmap(nullptr, 4 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    munmap(pages + 4096, 2 * 4096);
    // cppcheck-suppress shadowVariable
    int turns = 17;
    return pages[4095] + turns; // mark: holes
}

int main(int argc, char **argv) {
    const std::string mode = argc > 1 ? argv[1] : "";
    if (mode == "echo")
        return echo(argv + 1);
    if (mode == "team")
        return team(3);
    if (mode == "values")
        values();
    if (mode == "holes")
        return holes();
    if (mode == "deaf") {
        signal(SIGTERM, SIG_IGN);
        spin();
    }
    if (mode == "tidy") {
        signal(SIGTERM, [](int) { is_released = 1; });
        spin();
        return 7;
    }
    if (mode == "spin")
        spin(); // mark: call-spin
    if (mode == "wait") {
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        puts("waiting");
        fflush(stdout);
        getchar();
    }
    if (mode == "crash") {
        try {
            throw argc;
        } catch (int) {
            // cppcheck-suppress nullPointer
            *static_cast<volatile int *>(nullptr) = 1; // mark: crash
        }
    }
    return count() != 285;
}
