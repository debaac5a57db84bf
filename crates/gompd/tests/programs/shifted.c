/* Reads shifted_runtime.c. */
#include "tool.h"

void enter_region(void);

int main(void) {
  start();
  SAME(icv(task_of(self()), "nthreads-var"), 6);
  enter_region();
  ompd_thread_handle_t *thread = self();
  ompd_task_handle_t *task = task_of(thread);
  SAME(icv(thread, "thread-num-var"), 3);
  SAME(icv(region_of(thread), "team-size-var"), 5);
  SAME(icv(task, "nthreads-var"), 9);
  SAME(icv(task, "thread-limit-var"), 77);
  SAME(icv(task, "default-device-var"), 2);
  SAME(icv(task, "dyn-var"), 1);
  SAME(icv(task, "bind-var"), 4);
  SAME(icv(task, "final-task-var"), 1);
  SAME(icv(task, "implicit-task-var"), 0);
  SAME(strcmp(icv_text(task, "run-sched-var"), "guided,13"), 0);
  /* Nothing says where these are, and the released layouts do not apply. */
  SAME(icv(task, "max-active-levels-var"), -100 - ompd_rc_unavailable);
  SAME(enclosing(region_of(thread)), ompd_rc_unavailable);
  printf("level %ld, handle %s\n", icv(region_of(thread), "levels-var"),
         id_of(thread, PTHREAD) == (long)pthread_self() ? "from the thread pointer"
         : id_of(thread, PTHREAD) == 4242              ? "from the structure"
                                                        : "wrong");
  return finish();
}
