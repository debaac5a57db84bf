// A HIP library with no need of HIP's headers, to be built for several GPUs at once.
extern "C" int hipLaunchKernel(const void *, struct dim3, struct dim3, void **, unsigned long, void *);
struct dim3 {
    unsigned x, y, z;
};

__attribute__((global)) void fill(int *out)
{
    static __attribute__((shared)) int staged[4];
    staged[1] = 7;
    out[0] = staged[1]; // mark: staged
}
