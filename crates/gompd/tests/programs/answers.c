/* Compares OMPD's answers with the program's own omp_get_* calls, all over nested constructs. */
#include "tool.h"

#include <omp.h>

static int has_companion;

static ompd_rc_t if_tracked(void) { return has_companion ? ompd_rc_ok : ompd_rc_needs_state_tracking; }

/* What the opener of a region knows, for its members to compare with. */
struct opener { long lwp; ompd_task_handle_t *task; };

static void check_here(int is_implicit) {
  ompd_thread_handle_t *thread = self();
  ompd_task_handle_t *task = task_of(thread);
  ompd_parallel_handle_t *region = region_of(thread);
  omp_sched_t schedule;
  int chunk;
  omp_get_schedule(&schedule, &chunk);

  SAME(id_of(thread, LWP), gettid());
  SAME(id_of(thread, PTHREAD), pthread_self());
  SAME(state_of(thread), omp_get_level() ? ompt_state_work_parallel : ompt_state_work_serial);
  SAME(icv(thread, "thread-num-var"), omp_get_thread_num());
  SAME(icv(thread, "team-num-var"), omp_get_team_num());
  SAME(icv(thread, "league-size-var"), omp_get_num_teams());
  SAME(icv(task, "nthreads-var"), omp_get_max_threads());
  SAME(icv(task, "dyn-var"), omp_get_dynamic());
  SAME(icv(task, "thread-limit-var"), omp_get_thread_limit());
  SAME(icv(task, "max-active-levels-var"), omp_get_max_active_levels());
  SAME(icv(task, "bind-var"), omp_get_proc_bind());
  SAME(icv(task, "default-device-var"), omp_get_default_device());
  SAME(icv(task, "run-sched-var"), (unsigned)schedule);
  SAME(icv(task, "run-sched-chunk-var"), chunk);
  SAME(icv(task, "final-task-var"), omp_in_final());
  SAME(icv(task, "implicit-task-var"), is_implicit);
  SAME(icv(thread, "ompd-thread-num-var"), omp_get_thread_num());
  SAME(icv(region, "ompd-team-size-var"), omp_get_num_threads());
  SAME(icv(task, "ompd-final-task-var"), omp_in_final());
  SAME(icv(task, "ompd-final-var"), omp_in_final());
  SAME(icv(task, "ompd-implicit-task-var"), is_implicit);
  SAME(icv(task, "ompd-implicit-var"), is_implicit);
  SAME(icv(region, "active-levels-var"), omp_get_active_level());
  SAME(equal_parallel(task_region(task), region), 1);
  SAME(equal_thread(member(region, omp_get_thread_num()), thread), 1);
  SAME(equal_task(member_task(region, omp_get_thread_num()), task), is_implicit);
  if (is_implicit) {
    ompd_address_t entry;
    SAME(scheduling(task), ompd_rc_unavailable);
    SAME(ompd_get_task_function(task, &entry), omp_get_level() ? if_tracked() : ompd_rc_unavailable);
  }

  for (int level = omp_get_level(); level >= 0; level--) {
    SAME(icv(region, "levels-var"), level);
    SAME(icv(region, "team-size-var"), omp_get_team_size(level));
    SAME(equal_thread(member(region, omp_get_ancestor_thread_num(level)), thread), 1);
    thread = member(region, 0);
    region = enclosing(region);
  }
  SAME(region, ompd_rc_unavailable);
}

static struct opener here(void) { return (struct opener){gettid(), task_of(self())}; }

static void check_member(struct opener opener) {
  check_here(1);
  SAME(id_of(member(region_of(self()), 0), LWP), opener.lwp);
  SAME(equal_task(generating(task_of(self())), opener.task), 1);
}

/* The body of a task is the function that calls this one. */
static __attribute__((noinline)) void check_task(struct opener creator, int is_deferred) {
  ompd_task_handle_t *task = task_of(self());
  ompd_address_t entry = {0};
  ompd_frame_info_t exit = {0}, enter = {0};
  check_here(0);
  SAME(equal_task(generating(task), creator.task), 1);
  SAME(ompd_get_task_function(task, &entry), is_deferred ? ompd_rc_ok : if_tracked());
  if (entry.address) SAME((ompd_addr_t)__builtin_return_address(0) - entry.address < 200, 1);
  SAME(ompd_get_task_frame(task, &exit, &enter), if_tracked());
  if (has_companion) {
    SAME(exit.frame_address.address - (ompd_addr_t)&task < 1000, 1);
    SAME(enter.frame_address.address, 0);
  }
  if (!is_deferred) SAME(equal_task(scheduling(task), creator.task), 1);
  else if (!has_companion) SAME(scheduling(task), ompd_rc_needs_state_tracking);
  else if (creator.lwp == gettid()) SAME(equal_task(scheduling(task), creator.task), 1);
}

static void tasks(void) {
  struct opener creator = here();
  int is_deferred = omp_get_level() > 0;
#pragma omp task
  {
    omp_set_num_threads(9);
    check_task(creator, is_deferred);
  }
#pragma omp task if (0)
  check_task(creator, 0);
  /* The next task is looked for among its siblings, so none of them may end meanwhile. */
#pragma omp taskwait
#pragma omp task final(1)
  {
    struct opener parent = here();
#pragma omp task
    check_task(parent, 0);
  }
#pragma omp taskwait
#pragma omp taskloop num_tasks(2)
  for (int i = 0; i < 2; i++) check_here(0);
}

static void nest(int depth, int size) {
  struct opener opener = here();
#pragma omp parallel num_threads(size)
  {
    check_member(opener);
    omp_set_schedule(omp_sched_guided, 13 + omp_get_thread_num());
    omp_set_default_device(depth);
    check_here(1);
    tasks();
    /* The program is not stopped for its tool, so no team may change while another is read. */
    for (int turn = 0; depth > 1 && turn < omp_get_num_threads(); turn++) {
#pragma omp barrier
      if (turn == omp_get_thread_num()) nest(depth - 1, turn == 1 ? 1 : 2);
    }
#pragma omp barrier
    check_member(opener);
  }
}

static void in_team(void) {
  check_here(1);
  nest(1, 2);
}

static void *other_initial_thread(void *unused) {
  check_here(1);
  /* No team at the outermost level has had workers in this thread. */
  nest(2, 1);
  return NULL;
}

static void check_globals(void) {
  char format[100];
  int (*max_teams)(void) = dlsym(RTLD_DEFAULT, "omp_get_max_teams");
  omp_set_affinity_format("%n of %N");
  omp_get_affinity_format(format, sizeof format);
  SAME(strcmp(icv_text(space, "affinity-format-var"), format), 0);
  SAME(icv(space, "cancel-var"), omp_get_cancellation());
  SAME(icv(space, "max-task-priority-var"), omp_get_max_task_priority());
  SAME(icv(space, "num-procs-var"), omp_get_num_procs());
  SAME(icv(space, "ompd-num-procs-var"), omp_get_num_procs());
  SAME(icv(space, "debug-var"), has_companion);
  if (max_teams) SAME(icv(space, "nteams-var"), max_teams());
}

/* An id is known only if it was listed, and is read only in its own scope. */
static void check_icv_refusals(void) {
  ompd_icv_id_t levels = icvs[icv_index("levels-var")].id, next;
  ompd_word_t value;
  ompd_scope_t scope;
  const char *text;
  int more;
  for (int id = 1, listed = 0; id < 64; id++) {
    if (icvs[listed].id == id) {
      listed++;
    } else {
      SAME(ompd_enumerate_icvs(space, id, &next, &text, &scope, &more), ompd_rc_bad_input);
      SAME(ompd_get_icv_from_scope(space, ompd_scope_address_space, id, &value), ompd_rc_bad_input);
    }
  }
  SAME(ompd_get_icv_from_scope(space, ompd_scope_address_space, levels, &value), ompd_rc_incompatible);
  SAME(ompd_get_icv_string_from_scope(self(), ompd_scope_thread, levels, &text), ompd_rc_incompatible);
  SAME(ompd_get_icv_from_scope(self(), ompd_scope_parallel, levels, &value), ompd_rc_incompatible);
  SAME(ompd_get_icv_from_scope(region_of(self()), 99, levels, &value), ompd_rc_bad_input);
}

/* Each kind of id that is offered names this thread. */
static void check_id_kinds(void) {
  ompd_thread_id_t *kinds;
  ompd_size_t *sizes;
  int count = 0;
  OK(ompd_get_device_thread_id_kinds(space, &kinds, &sizes, &count));
  SAME(count, 2);
  for (int n = 0; n < count; n++) {
    long id = 0;
    OK(ompd_get_thread_id(self(), kinds[n], sizes[n], &id));
    SAME(id, kinds[n] == LWP ? gettid() : (long)pthread_self());
  }
}

static void print_settings(void) {
  ompd_task_handle_t *task = task_of(self());
  const char *const *settings;
  for (int n = 0; icvs[n].name; n++)
    if (icvs[n].scope == ompd_scope_address_space || icvs[n].scope == ompd_scope_task)
      printf("%s: %s\n", icvs[n].name, icv_text(icvs[n].scope == ompd_scope_task ? (void *)task : space, icvs[n].name));
  OK(ompd_get_display_control_vars(space, &settings));
  for (int n = 0; settings[n]; n++) puts(settings[n]);
  OK(ompd_rel_display_control_vars(&settings));
}

int main(void) {
  pthread_t other;
  has_companion = dlsym(RTLD_DEFAULT, "ompd_dll_locations") != NULL;
  start();
  print_settings();
  check_globals();
  check_icv_refusals();
  check_id_kinds();
  check_here(1);
  tasks();
  nest(1, 3);
  SAME(icv(space, "gomp-managed-threads-var"), 3);
  nest(3, 3);
  omp_set_num_threads(5);
  nest(2, 2);
  nest(2, 1);
#pragma omp teams num_teams(3) thread_limit(7)
  in_team();
  pthread_create(&other, NULL, other_initial_thread, NULL);
  pthread_join(other, NULL);
  omp_set_dynamic(1);
  check_here(1);
  return finish();
}
