// Stores that compilers rarely choose, and a call that only some lanes make.
#include <hip/hip_runtime.h>

__device__ int triple(int number) {
    return 3 * number; // mark: triple
}

__global__ void store(int *cells) {
    unsigned long address = (unsigned long)cells;
    unsigned low = address, high = address >> 32;
    asm volatile("v_readfirstlane_b32 s20, %0\n v_readfirstlane_b32 s21, %1\n"
                 "s_mov_b32 s22, 4\n s_mov_b32 s23, 0x20fac\n s_nop 4\n"
                 "s_store_dword s22, s[20:21], 0\n s_dcache_wb\n s_waitcnt lgkmcnt(0)\n"
                 "tbuffer_store_format_x %2, off, s[20:23], 0 format:[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_UINT]\n"
                 "s_waitcnt vmcnt(0)"
                 :
                 : "v"(low), "v"(high), "v"(9)
                 : "s20", "s21", "s22", "s23", "memory");
    if (threadIdx.x == 0)
        cells[1] = triple(5);
}

int main() {
    int *cells = nullptr;
    (void)hipMalloc(&cells, 1024 * sizeof *cells);
    hipLaunchKernelGGL(store, 1, 2, 0, 0, cells);
    return hipDeviceSynchronize();
}
