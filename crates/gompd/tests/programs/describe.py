"""Commands for gdb that ask libgompd.so through the C module of LLVM's plugin."""

import gdb
import ompdModule as ompd

space = None
icvs = {}


def start(library):
    global space
    ompd.ompd_open(library)
    space = ompd.call_ompd_initialize()
    current, more = 0, 1
    while more:
        current, name, scope, more = ompd.call_ompd_enumerate_icvs(space, current)
        icvs[name] = (scope, current)


def icv(handle, name):
    return ompd.call_ompd_get_icv_from_scope(handle, *icvs[name])


def describe(with_function):
    thread = ompd.get_thread_handle(gdb.selected_thread().ptid[1], space)
    region = ompd.call_ompd_get_curr_parallel_handle(thread)
    text = f"level {icv(region, 'levels-var')} size {icv(region, 'team-size-var')}"
    task = ompd.call_ompd_get_curr_task_handle(thread)
    owner = ompd.call_ompd_get_task_parallel_handle(task)
    if icv(owner, "levels-var") != icv(region, "levels-var"):
        text += f" from level {icv(owner, 'levels-var')}"
        task = ompd.call_ompd_get_task_in_parallel(region, 0)
    if with_function:
        text += " " + gdb.block_for_pc(ompd.call_ompd_get_task_function(task)).function.name
    return text + (" final" if icv(task, "final-task-var") else "")


def trace_events():
    for kind in ["parallel", "task", "thread", "device"]:
        for end in ["begin", "end"]:
            gdb.Breakpoint(f"ompd_bp_{kind}_{end}").silent = True
    while gdb.execute("continue") or gdb.selected_thread():
        event = gdb.selected_frame().name().removeprefix("ompd_bp_")
        print("event:", event, describe(True) if event.startswith(("parallel", "task")) else "")
