// Mistakes with device memory. The arguments name the cases to run, and after `fixed` they run corrected.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <string>

constexpr int N = 100;
static bool fixed;

static void must(hipError_t status)
{
    if (status != hipSuccess)
        abort();
}

__global__ void fill(int *out, int count)
{
    int i = threadIdx.x;
    if (i < count)
        out[i] = i; // mark: fill
}

static bool is_filled(const int *device)
{
    int last = 0;
    must(hipMemcpy(&last, device + N - 1, sizeof last, hipMemcpyDeviceToHost));
    return last == N - 1;
}

struct Buffers {
    int *values;
    float *rows;
};

static bool run(const std::string &name)
{
    Buffers buffers;
    size_t pitch;
    int *numbers, on_stack[N];
    must(hipMalloc(&numbers, N * sizeof *numbers)); // mark: numbers
    must(hipMalloc((void **)&buffers.values, 2 * N * sizeof(int)));
    must(hipMallocPitch((void **)&buffers.rows, &pitch, 40, 3));
    if (!fixed && name == "freed")
        must(hipFree(numbers)); // mark: freed-end
    int *out = !fixed && name == "pointer" ? on_stack : numbers;
    hipLaunchKernelGGL(fill, 1, 128, 0, 0, out, !fixed && name == "allocation" ? N + 1 : N);
    must(hipDeviceSynchronize());
    bool right = !fixed && name == "on_host" ? numbers[3] == 3 : is_filled(numbers); // mark: on_host
    must(hipFree(numbers));
    must(hipFree(buffers.values));
    must(hipFree(buffers.rows));
    return right; // mark: empty
}

int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++) {
        std::string name = arguments[i];
        if (name == "fixed")
            fixed = true;
        else
            printf("%s %s\n", name.c_str(), run(name) ? "right" : "wrong");
    }
}
