/* An OMPD library after OpenMP 5.0, with its names and with the scopes of its table of ICVs.
   The answers come from the libgompd.so that it is linked to. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp-tools.h>
#include <string.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static ompd_icv_id_t levels;

static int is_newer(const char *name) {
  return strstr(name, "-task-var") || !strcmp(name, "team-size-var") || !strcmp(name, "thread-num-var");
}

ompd_rc_t ompd_enumerate_icvs(ompd_address_space_handle_t *space, ompd_icv_id_t current, ompd_icv_id_t *id,
                              const char **name, ompd_scope_t *scope, int *more) {
  ompd_rc_t code;
  while ((code = REAL(ompd_enumerate_icvs)(space, current, id, name, scope, more)) == ompd_rc_ok && is_newer(*name))
    current = *id;
  if (code == ompd_rc_ok && !strcmp(*name, "levels-var")) {
    levels = *id;
    *scope = ompd_scope_task;
  }
  return code;
}

ompd_rc_t ompd_get_icv_from_scope(void *handle, ompd_scope_t scope, ompd_icv_id_t id, ompd_word_t *value) {
  ompd_parallel_handle_t *region;
  if (id != levels) return REAL(ompd_get_icv_from_scope)(handle, scope, id, value);
  ompd_rc_t code = ompd_get_task_parallel_handle(handle, &region);
  return code ? code : REAL(ompd_get_icv_from_scope)(region, ompd_scope_parallel, id, value);
}
