// Lock cycles behind C++'s guards, chosen by the first argument. With a second, each is corrected.
#include <omp.h>
#include <pthread.h>

#include <cstdio>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

static bool fixed;
static volatile int work;
static pthread_barrier_t meeting;

static __attribute__((noinline)) void meet() {
  if (!fixed) pthread_barrier_wait(&meeting);
}

class Guard {
  omp_lock_t &lock;

 public:
  explicit Guard(omp_lock_t &wanted) : lock(wanted) {
    omp_set_lock(&lock); // mark: wants-cell
  }
  Guard(const Guard &) = delete;
  ~Guard() { omp_unset_lock(&lock); }
};

struct Cell {
  double value;
  omp_lock_t lock;
};

static void guards() {
  std::vector<Cell> cells(4);
  for (Cell &cell : cells) omp_init_lock(&cell.lock);
#pragma omp parallel num_threads(2)
  {
    const int own = fixed ? 1 : 1 + omp_get_thread_num();
    {
      Guard passing(cells[0].lock);
      work = 1;
    }
    Guard outer(cells[own].lock);
    meet();
    Guard inner(cells[3 - own].lock);
    work = 2;
  }
}

namespace shop {
std::mutex stock, till;
}

static void mutexes() {
  std::thread other([] {
    std::lock_guard<std::mutex> outer(fixed ? shop::stock : shop::till);
    meet();
    std::lock_guard<std::mutex> inner(fixed ? shop::till : shop::stock); // mark: wants-stock
  });
  {
    std::lock_guard<std::mutex> outer(shop::stock);
    meet();
    std::lock_guard<std::mutex> inner(shop::till); // mark: wants-till
  }
  other.join();
}

int main(int argc, char **argv) {
  fixed = argc > 2;
  pthread_barrier_init(&meeting, nullptr, 2);
  if (argc > 1 && std::string(argv[1]) == "guards") guards();
  if (argc > 1 && std::string(argv[1]) == "mutexes") mutexes();
  std::puts("done");
}
