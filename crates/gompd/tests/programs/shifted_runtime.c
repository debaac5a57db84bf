/* A libgomp of no released layout, which describes itself as GCC's OMPD branch does.
   HANDLE gives its threads a handle. LIE makes one constant contradict the code. SILENT leaves
   out the one by which the constants are recognised. */
#include <stddef.h>

struct gomp_task_icv {
  char padding[24], bind_var, dyn_var;
  int run_sched_chunk_size, run_sched_var, default_device_var;
  unsigned thread_limit_var;
  unsigned long nthreads_var;
};
struct gomp_task { struct gomp_task *parent; char padding[40], final_task; int kind; struct gomp_task_icv icv; };
struct gomp_team { char padding[12]; unsigned nthreads; };
struct gomp_team_state { struct gomp_team *team; char padding[44]; unsigned level, team_id; };
struct gomp_thread { char padding[56]; struct gomp_task *task; long handle; struct gomp_team_state ts; };

__thread struct gomp_thread gomp_tls_data __attribute__((tls_model("initial-exec")));
struct gomp_task_icv gomp_global_icv = {.nthreads_var = 6, .run_sched_var = 2};

#define ACCESS(type, member)                                                            \
  const unsigned short gompd_access_##type##_##member = offsetof(struct type, member), \
                       gompd_sizeof_##type##_##member = sizeof(((struct type *)0)->member);
ACCESS(gomp_task_icv, nthreads_var)
ACCESS(gomp_task_icv, run_sched_var)
ACCESS(gomp_task_icv, run_sched_chunk_size)
ACCESS(gomp_task_icv, default_device_var)
ACCESS(gomp_task_icv, thread_limit_var)
ACCESS(gomp_task_icv, dyn_var)
ACCESS(gomp_task_icv, bind_var)
#ifndef SILENT
ACCESS(gomp_thread, task)
#endif
ACCESS(gomp_thread, ts)
ACCESS(gomp_team_state, team_id)
ACCESS(gomp_task, icv)
ACCESS(gomp_task, kind)
ACCESS(gomp_team, nthreads)
const unsigned short gompd_sizeof_gomp_task = sizeof(struct gomp_task);
#ifdef LIE
const unsigned short gompd_access_gomp_task_final_task = 3;
#else
ACCESS(gomp_task, final_task)
#endif
#ifdef HANDLE
ACCESS(gomp_thread, handle)
#else
const unsigned short gompd_access_gomp_thread_handle = 0, gompd_sizeof_gomp_thread_handle = 0;
#endif

#ifdef ACCESSORS
int omp_get_thread_num(void) { return gomp_tls_data.ts.team_id; }
int omp_get_level(void) { return gomp_tls_data.ts.level; }
int omp_in_final(void) { return gomp_tls_data.task && gomp_tls_data.task->final_task; }
#endif

void enter_region(void) {
  static struct gomp_team team = {.nthreads = 5};
  static struct gomp_task task = {.final_task = 1, .kind = 1, .icv = {"", 4, 1, 13, 3, 2, 77, 9}};
  gomp_tls_data = (struct gomp_thread){.task = &task, .handle = 4242, .ts = {.team = &team, .level = 1, .team_id = 3}};
}
