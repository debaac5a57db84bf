// Arithmetic that is correct, though it reaches zero and infinity, and then eight faults in one item.
// It compiles as OpenMP and as HIP.
#include <math.h>
#include <stdio.h>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define ON_DEVICE __device__ __attribute__((noinline))
#else
#include <omp.h>
#define ON_DEVICE __attribute__((noinline))
#endif

enum { ITEMS = 72, CULPRIT = 70, FAULTS = 8 };

/* The operands come from memory, so that no compiler can fold them. */
struct operands {
    double zero, one, huge, infinity;
    float zero_f, one_f, huge_f, infinity_f;
};

#pragma omp declare target
ON_DEVICE double correct(const struct operands *in, int i) {
    double x = in->one * (i % 4), big = i % 2 ? in->infinity : in->huge, sum = 0;
    float y = in->one_f * (i % 4), big_f = i % 2 ? in->infinity_f : in->huge_f;
    sum += x / (x + 3) + 1 / big + y / (y + 3) + 1 / big_f;
    sum += sqrt(x) + sqrtf(y) + (sqrt(big) > 5) + (sqrtf(big_f) > 5) + (big / 2 > 5);
    sum += x != 0 ? 1 / x : 0;
    sum += exp(-big) + expf(-big_f) + exp(x) + expf(y) + log(x + 1) + logf(y + 1);
    sum += pow(x, 2.5) + powf(y, 2.5f) + sin(x) + cosf(y) + atan2(x, in->zero) + hypot(x, x);
    sum += tanh(1000 * x) + tanhf(1000 * y) + cbrt(x) + asin(x / 3) + acosf(y / 3) + erf(x);
    return sum + (long)(1000 * x) / (i + 1) + fmod(x, 2);
}

ON_DEVICE double faulty(const struct operands *in, int fault, int hit) {
    double zero = hit ? in->zero : in->one, huge = hit ? in->huge : in->one;
    float zero_f = hit ? in->zero_f : in->one_f, huge_f = hit ? in->huge_f : in->one_f;
    switch (fault) {
    case 1:
        return 4 + in->one / zero; // mark: fault-1
    case 2:
        return 5 + in->zero / zero; // mark: fault-2
    case 3:
        return 2 + sqrt(zero - 1); // mark: fault-3
    case 4:
        return huge * in->huge; // mark: fault-4
    case 5:
        return 6 + in->one_f / zero_f; // mark: fault-5
    case 6:
        return 7 + in->zero_f / zero_f; // mark: fault-6
    case 7:
        return 3 + sqrtf(zero_f - 1); // mark: fault-7
    case 8:
        return huge_f * in->huge_f; // mark: fault-8
    default:
        return 0;
    }
}
#pragma omp end declare target

#ifdef __HIP__
__global__ void compute(struct operands in, int fault, double *out) {
    int i = threadIdx.x;
    out[i] = fault ? faulty(&in, fault, i == CULPRIT) : correct(&in, i);
}

static double launch(struct operands in, int fault) {
    double *out = NULL, result = 0;
    (void)hipMalloc(&out, ITEMS * sizeof *out);
    hipLaunchKernelGGL(compute, 1, ITEMS, 0, 0, in, fault, out);
    (void)hipMemcpy(&result, &out[CULPRIT], sizeof result, hipMemcpyDeviceToHost);
    return result;
}
#else
static double launch(struct operands in, int fault) {
    double out[ITEMS] = {0};
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(ITEMS) map(out)
    for (int i = 0; i < ITEMS; i++)
        if (!omp_is_initial_device())
            out[i] = fault ? faulty(&in, fault, i == CULPRIT) : correct(&in, i);
    return out[CULPRIT];
}
#endif

int main(void) {
    struct operands in = {0, 1, 1e300, INFINITY, 0, 1, 1e30f, INFINITY};
    printf("correct %.2f\n", launch(in, 0));
    fflush(stdout);
    int bad = 0;
    for (int fault = 1; fault <= FAULTS; fault++)
        bad += !isfinite(launch(in, fault));
    printf("%d bad results\n", bad);
}
