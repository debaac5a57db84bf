// A code object of a few kilobytes with relocations, LDS, scratch memory, a barrier and a call.
int counter = 3;
int *volatile pointer = &counter;
const int weights[4] = {1, 2, 3, 4};
static __attribute__((address_space(3), loader_uninitialized)) int tile[128];

__attribute__((noinline)) static int weigh(int item) {
    volatile int own[4] = {item, 1, 2, 3};
    return own[item & 3] * weights[item & 3];
}

__attribute__((amdgpu_kernel)) void exchange(int step) {
    int item = __builtin_amdgcn_workitem_id_x();
    tile[item & 127] = weigh(item + step);
    __builtin_amdgcn_s_barrier();
    __atomic_fetch_add(pointer, tile[(item + 1) & 127], __ATOMIC_RELAXED);
}
