/* Asks everything while the words that the library reads are garbage. */
#include "tool.h"

#include <omp.h>

static unsigned seed, one_in;
static unsigned long last_address;

/* Garbage is a function of the address, as in real memory. Pointers to nearby data make cycles. */
static ompd_rc_t read_garbage(ompd_address_space_context_t *process, ompd_thread_context_t *thread,
                              const ompd_address_t *from, ompd_size_t size, void *to) {
  unsigned long hash = (from->address + seed) * 0x9e3779b97f4a7c15;
  unsigned long choices[] = {hash, from->address, last_address, hash >> 62, ~0ul, 0};
  if (!one_in || (hash >> 40) % one_in || size > 8) return read_memory(process, thread, from, size, to);
  memcpy(to, &choices[(hash >> 20) % 6], size);
  last_address = from->address;
  return ompd_rc_ok;
}

/* Returns how many answers were errors. */
static int ask_everything(ompd_thread_handle_t *thread) {
  ompd_parallel_handle_t *region = region_of(thread);
  ompd_task_handle_t *task = task_of(thread);
  ompd_frame_info_t exit, enter;
  ompd_address_t entry;
  int errors = (state_of(thread) < 0) + (icv(thread, "thread-num-var") < 0);
  for (int depth = 0; depth < 4; depth++) {
    errors += (icv(region, "team-size-var") < 0) + (icv(region, "active-levels-var") < 0);
    errors += (icv(task, "run-sched-var") < 0) + (icv(task, "final-task-var") < 0);
    errors += (state_of(member(region, 0)) < 0) + (state_of(member(region, 1)) < 0);
    ompd_get_task_function(task, &entry);
    ompd_get_task_frame(task, &exit, &enter);
    (void)scheduling(task);
    (void)member_task(region, 1);
    task = generating(task);
    region = depth < 2 ? enclosing(region) : region;
  }
  return errors;
}

static void in_task(void) {
  ompd_thread_handle_t *thread = self();
  ompd_callbacks_t lying = callbacks;
  int intact = ask_everything(thread), noticed = 0;
  lying.read_memory = read_garbage;
  OK(ompd_initialize(202011, &lying));
  for (seed = 0; seed < 300; seed++) {
    one_in = 1 + seed % 30;
    noticed += ask_everything(thread) > intact;
  }
  SAME(noticed > 150, 1);
}

int main(void) {
  start();
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
#pragma omp task
      in_task();
#pragma omp taskwait
    }
  }
  return finish();
}
