/* Idle workers, waits, and handles that are null, stale or foreign. */
#include "tool.h"

#include <omp.h>
#include <sched.h>

static void idle_workers(void) {
  ompd_thread_handle_t *workers[4];
  ompd_parallel_handle_t *region;
  ompd_task_handle_t *task;
#pragma omp parallel num_threads(4)
  {
    workers[omp_get_thread_num()] = self();
#pragma omp master
    region = region_of(self()), task = task_of(self());
  }
  SAME(enclosing(region), ompd_rc_stale_handle);
  SAME(generating(task), ompd_rc_stale_handle);
  OK(ompd_rel_parallel_handle(region));
#pragma omp parallel num_threads(1)
  for (int n = 1; n < 4; n++) {
    SAME(state_of(workers[n]), ompt_state_idle);
    SAME(region_of(workers[n]), ompd_rc_unavailable);
    SAME(task_of(workers[n]), ompd_rc_unavailable);
    SAME(icv(workers[n], "thread-num-var"), -100 - ompd_rc_unavailable);
  }
}

static int step;
static void reach(int next) { __atomic_store_n(&step, next, __ATOMIC_SEQ_CST); }
static void await(int wanted) { while (__atomic_load_n(&step, __ATOMIC_SEQ_CST) < wanted) sched_yield(); }

/* A target region on the host empties the primary thread's state, but its team goes on. */
static void primary_in_host_fallback(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
#pragma omp target if (0)
    reach(1), await(2);
  } else {
    await(1);
    SAME(icv(region_of(self()), "team-size-var"), 2);
    reach(2);
  }
}

static void await_state(ompd_thread_handle_t *thread, long wanted, const void *object) {
  ompd_word_t state;
  ompd_wait_id_t wait_id;
  while (ompd_get_state(thread, &state, &wait_id) != ompd_rc_ok || state != wanted) sched_yield();
  SAME(wait_id, object);
}

static void finished_task(void) {
  ompd_task_handle_t *task = NULL;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    ompd_thread_handle_t *waiter = self();
#pragma omp task shared(task)
    {
      task = task_of(self());
      reach(3);
      await_state(waiter, ompt_state_wait_taskwait, NULL);
    }
    await(3);
    SAME(icv(task, "implicit-task-var"), 0);
#pragma omp taskwait
  }
  SAME(icv(task, "implicit-task-var"), -100 - ompd_rc_stale_handle);
}

static void tracked_waits(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
  omp_set_lock(&lock);
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 0) {
      ompd_thread_handle_t *other = member(region_of(self()), 1);
      await_state(other, ompt_state_wait_lock, &lock);
      omp_unset_lock(&lock);
      await_state(other, ompt_state_wait_barrier_implicit_parallel, NULL);
    } else {
      omp_set_lock(&lock);
    }
  }
}

/* The companion adds a barrier to each region, which must neither hang nor lose a reduction. */
static void wrapped_constructs(void) {
  int sum = 0;
  for (int round = 0; round < 50; round++) {
#pragma omp parallel num_threads(3)
    {
#pragma omp cancel parallel if (omp_get_thread_num() == round % 3)
      if (round % 2) {
#pragma omp barrier
      }
    }
  }
#pragma omp parallel num_threads(2) reduction(task, + : sum)
#pragma omp task in_reduction(+ : sum)
  sum += 100;
#pragma omp parallel for num_threads(2) schedule(dynamic, 2)
  for (int i = 0; i < 10; i++) __atomic_add_fetch(&sum, i, __ATOMIC_RELAXED);
#pragma omp parallel sections num_threads(2)
  { __atomic_add_fetch(&sum, 1000, __ATOMIC_RELAXED); }
  SAME(sum, 1245);
}

static void *ending_thread(void *unused) { return self(); }

static void bad_handles(void) {
  ompd_thread_handle_t *thread = self();
  ompd_address_space_handle_t *device;
  void *ended;
  pthread_t other;
  pthread_create(&other, NULL, ending_thread, NULL);
  pthread_join(other, &ended);
  SAME(region_of(ended), ompd_rc_stale_handle);
  SAME(region_of(NULL), ompd_rc_stale_handle);
  SAME(region_of((void *)&other), ompd_rc_stale_handle);
  SAME(region_of((void *)task_of(thread)), ompd_rc_stale_handle);
  SAME(ompd_rel_task_handle((void *)thread), ompd_rc_stale_handle);
  SAME(ompd_get_curr_parallel_handle(thread, NULL), ompd_rc_bad_input);
  SAME(member(region_of(thread), 1), ompd_rc_bad_input);
  OK(ompd_get_device_from_thread(thread, &device));
  SAME(icv(device, "num-procs-var"), omp_get_num_procs());
  OK(ompd_rel_address_space_handle(device));
  OK(ompd_rel_thread_handle(thread));
  SAME(region_of(thread), ompd_rc_stale_handle);
  SAME(ompd_rel_thread_handle(thread), ompd_rc_stale_handle);

  thread = self();
  OK(ompd_rel_address_space_handle(space));
  SAME(region_of(thread), ompd_rc_stale_handle);
  OK(ompd_finalize());
  SAME(ompd_finalize(), ompd_rc_unsupported);
}

int main(void) {
  start();
  idle_workers();
  primary_in_host_fallback();
  finished_task();
  if (icv(space, "debug-var")) tracked_waits();
  wrapped_constructs();
  bad_handles();
  return finish();
}
