/* An OMPD tool that inspects its own process, so that each answer can be checked on the spot. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <omp-tools.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

ompd_rc_t ompd_get_device_from_thread(ompd_thread_handle_t *, ompd_address_space_handle_t **);
ompd_rc_t ompd_get_device_thread_id_kinds(ompd_address_space_handle_t *, ompd_thread_id_t **, ompd_size_t **, int *);

enum { PTHREAD = 0, LWP = 1, NOT_LISTED = -1000 };

static ompd_address_space_handle_t *space;
static int memory, checks, failures;
static char asked[1 << 16] = " ";
static struct { ompd_icv_id_t id; ompd_scope_t scope; const char *name; } icvs[64];

static void same(long ours, long expected, const char *what, int line) {
  __atomic_add_fetch(&checks, 1, __ATOMIC_RELAXED);
  if (ours == expected) return;
  __atomic_add_fetch(&failures, 1, __ATOMIC_RELAXED);
  printf("line %d: %s is %ld, not %ld\n", line, what, ours, expected);
}
#define SAME(ours, expected) same((long)(ours), (long)(expected), #ours, __LINE__)
#define OK(call) SAME(call, ompd_rc_ok)

static ompd_rc_t allocate(ompd_size_t size, void **to) { return (*to = malloc(size)) ? ompd_rc_ok : ompd_rc_nomem; }
static ompd_rc_t release(void *block) { free(block); return ompd_rc_ok; }
static ompd_rc_t print(const char *text, int category) { puts(text); return ompd_rc_ok; }

static ompd_rc_t sizes(ompd_address_space_context_t *process, ompd_device_type_sizes_t *to) {
  *to = (ompd_device_type_sizes_t){1, sizeof(short), sizeof(int), sizeof(long), sizeof(long long), sizeof(void *)};
  return ompd_rc_ok;
}

static ompd_rc_t read_memory(ompd_address_space_context_t *process, ompd_thread_context_t *thread,
                             const ompd_address_t *from, ompd_size_t size, void *to) {
  return pread(memory, to, size, from->address) == (ssize_t)size ? ompd_rc_ok : ompd_rc_error;
}

/* A thread asks only about itself, so `dlsym` gives the right thread-local address. */
static ompd_rc_t context(ompd_address_space_context_t *process, ompd_thread_id_t kind, ompd_size_t size,
                         const void *id, ompd_thread_context_t **to) {
  *to = (void *)&errno;
  return *(const long *)id == (kind == LWP ? gettid() : (long)pthread_self()) ? ompd_rc_ok : ompd_rc_unavailable;
}

/* The symbols of this executable, which is not position-independent. */
static unsigned long in_symbol_table(const char *name) {
  static char *table;
  char line[200];
  if (!table) {
    size_t size = 0;
    snprintf(line, sizeof line, "echo; nm -P --defined-only /proc/%d/exe", getpid());
    FILE *nm = popen(line, "r");
    if (getdelim(&table, &size, 0, nm) < 0) abort();
    pclose(nm);
  }
  int length = snprintf(line, sizeof line, "\n%s ", name);
  const char *found = strstr(table, line);
  return found ? strtoul(found + length + 2, NULL, 16) : 0;
}

static ompd_rc_t lookup(ompd_address_space_context_t *process, ompd_thread_context_t *thread,
                        const char *name, ompd_address_t *to, const char *file) {
  static __thread char asked_here[100] = " ";
  char word[200], *list = thread ? asked_here : asked;
  snprintf(word, sizeof word, " %s ", name);
  same(strstr(list, word) != NULL, 0, name, __LINE__); /* Nothing is asked twice. */
  strcat(list, word + 1);
  to->address = (ompd_addr_t)(strcmp(name, "errno") ? dlsym(RTLD_DEFAULT, name) : thread);
  if (!to->address) to->address = in_symbol_table(name);
  return to->address ? ompd_rc_ok : ompd_rc_error;
}

static const ompd_callbacks_t callbacks = {
    .alloc_memory = allocate, .free_memory = release, .print_string = print, .sizeof_type = sizes,
    .symbol_addr_lookup = lookup, .read_memory = read_memory, .get_thread_context_for_thread_id = context};

static void start(void) {
  memory = open("/proc/self/mem", O_RDONLY);
  OK(ompd_initialize(202011, &callbacks));
  ompd_rc_t code = ompd_process_initialize((void *)&memory, &space);
  if (code != ompd_rc_ok) exit(code);
  for (int n = 0, more = 1; more; n++)
    OK(ompd_enumerate_icvs(space, n ? icvs[n - 1].id : 0, &icvs[n].id, &icvs[n].name, &icvs[n].scope, &more));
}

static int finish(void) {
  printf("%d checks\n", checks);
  return failures ? 100 : 0;
}

static ompd_thread_handle_t *self(void) {
  ompd_thread_handle_t *thread = NULL;
  long lwp = gettid();
  OK(ompd_get_thread_handle(space, LWP, sizeof lwp, &lwp, &thread));
  return thread;
}

/* These give the handle, or the code as a small number that is itself a foreign handle. */
#define FOLLOW(name, call, type, parameters, ...) \
  static type *name parameters {                  \
    type *to = NULL;                              \
    long code = call(__VA_ARGS__, &to);           \
    return code ? (type *)code : to;              \
  }
FOLLOW(region_of, ompd_get_curr_parallel_handle, ompd_parallel_handle_t, (void *thread), thread)
FOLLOW(enclosing, ompd_get_enclosing_parallel_handle, ompd_parallel_handle_t, (void *region), region)
FOLLOW(member, ompd_get_thread_in_parallel, ompd_thread_handle_t, (void *region, int n), region, n)
FOLLOW(member_task, ompd_get_task_in_parallel, ompd_task_handle_t, (void *region, int n), region, n)
FOLLOW(task_of, ompd_get_curr_task_handle, ompd_task_handle_t, (void *thread), thread)
FOLLOW(generating, ompd_get_generating_task_handle, ompd_task_handle_t, (void *task), task)
FOLLOW(scheduling, ompd_get_scheduling_task_handle, ompd_task_handle_t, (void *task), task)
FOLLOW(task_region, ompd_get_task_parallel_handle, ompd_parallel_handle_t, (void *task), task)

#define EQUALITY(kind)                                     \
  static int equal_##kind(void *first, void *second) {     \
    int order = 1;                                         \
    OK(ompd_##kind##_handle_compare(first, second, &order)); \
    return !order;                                         \
  }
EQUALITY(thread)
EQUALITY(parallel)
EQUALITY(task)

static int icv_index(const char *name) {
  int n = 0;
  while (icvs[n].name && strcmp(icvs[n].name, name)) n++;
  return n;
}

/* A failure is the code, negated and less 100. */
static long icv(void *handle, const char *name) {
  int n = icv_index(name);
  ompd_word_t value = 0;
  if (!icvs[n].name) return NOT_LISTED;
  ompd_rc_t code = ompd_get_icv_from_scope(handle, icvs[n].scope, icvs[n].id, &value);
  return code == ompd_rc_ok || code == ompd_rc_incomplete ? value : -100 - (long)code;
}

static const char *icv_text(void *handle, const char *name) {
  int n = icv_index(name);
  const char *text = "";
  OK(ompd_get_icv_string_from_scope(handle, icvs[n].scope, icvs[n].id, &text));
  return text;
}

static long id_of(ompd_thread_handle_t *thread, int kind) {
  long id = 0;
  OK(ompd_get_thread_id(thread, kind, sizeof id, &id));
  return id;
}

static long state_of(ompd_thread_handle_t *thread) {
  ompd_word_t state = 0;
  ompd_rc_t code = ompd_get_state(thread, &state, NULL);
  return code ? -100 - (long)code : state;
}
