// Races, undefined values and barriers in HIP. With "faulty", each kernel makes its mistake; with
// "correct", none does. "abort", "overflow" and "null" end the program.
#include <hip/hip_runtime.h>
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <string>

constexpr int THREADS = 128, BLOCKS = 4, N = THREADS * BLOCKS;

template <class T> static T *allocate(int count, bool is_cleared) {
  T *memory;
  if (hipMalloc(&memory, count * sizeof(T))) exit(2);
  if (is_cleared && hipMemset(memory, 0, count * sizeof(T))) exit(2);
  return memory;
}

static int fetch(const int *device) {
  int value;
  if (hipMemcpy(&value, device, sizeof value, hipMemcpyDeviceToHost)) exit(2);
  return value;
}

__global__ void count_in_one_wave(int *count, bool bad) {
  if (bad)
    *count += 1; // mark: race-count
  else
    atomicAdd(count, 1);
}

__global__ void store_in_one_wave(int *out, bool bad) {
  out[bad ? threadIdx.x / 2 : threadIdx.x] = threadIdx.x; // mark: race-lanes
}

__global__ void between_blocks(int *out, bool bad) {
  if (threadIdx.x == 0)
    out[bad ? 0 : blockIdx.x] = blockIdx.x + 1; // mark: race-teams
}

__global__ void missing_barrier(int *out, bool bad) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = threadIdx.x + 1; // mark: race-early
  if (!bad) __syncthreads();
  out[threadIdx.x] = tile[THREADS - 1 - threadIdx.x]; // mark: race-late
}

// The last block to finish adds up what all have written.
__global__ void last_block_sums(int *parts, unsigned *done, int *sum) {
  __shared__ bool is_last;
  parts[blockIdx.x * THREADS + threadIdx.x] = 1;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicInc(done, BLOCKS) == BLOCKS - 1;
  __syncthreads();
  if (is_last)
    for (int block = 0; block < BLOCKS; block++) atomicAdd(sum, parts[block * THREADS + threadIdx.x]);
}

// Each block waits for the one before, and the last reads what the first wrote.
__global__ void relay(volatile int *flags, int *data, int *lock, int *guarded) {
  if (threadIdx.x != 0) return;
  while (blockIdx.x > 0 && !flags[blockIdx.x - 1]) {}
  __threadfence();
  data[blockIdx.x] = blockIdx.x == BLOCKS - 1 ? data[0] + 1 : 7;
  __threadfence();
  flags[blockIdx.x] = 1;
  while (atomicCAS(lock, 0, 1)) {}
  __threadfence();
  *guarded += 1;
  __threadfence();
  atomicExch(lock, 0);
}

// Every thread stores the same value, and the last wave's lanes rely on running in step.
__global__ void harmless(int *found, float *total, int *sum) {
  __shared__ int parts[THREADS];
  *found = 1;
  atomicAdd(total, 1.0f);
  parts[threadIdx.x] = 1;
  __syncthreads();
  volatile int *shared = parts;
  for (int step = 64; step > 0; step /= 2)
    if (threadIdx.x < step) shared[threadIdx.x] += shared[threadIdx.x + step];
  if (threadIdx.x == 0) atomicAdd(sum, parts[0]);
}

__global__ void use_undefined(const int *in, int *out, int *counter) {
  int i = threadIdx.x;
  out[i] = 3 * in[i]; // mark: undefined-product
  int kept = in[i + THREADS]; // mark: undefined-kept
  out[i + THREADS] = 0;
  if (kept % 4 == 1) // mark: undefined-branch
    out[i + 2 * THREADS] = 1;
  atomicAdd(counter, 1); // mark: undefined-counter
}

__global__ void partly_filled(int *out, int filled) {
  __shared__ int tile[THREADS];
  if (threadIdx.x < filled) tile[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = tile[THREADS - 1 - threadIdx.x] + 5; // mark: undefined-shared
}

struct Padded {
  char tag;
  double value;
  short spare[3];
  unsigned low : 3, high : 9;
};

__global__ void fill_some(Padded *out) {
  out[threadIdx.x].tag = 1;
  out[threadIdx.x].value = threadIdx.x;
  out[threadIdx.x].low = 5;
}

__global__ void copy_padding(const Padded *in, Padded *out, int *found) {
  __shared__ Padded tile[THREADS];
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  Padded copy = tile[threadIdx.x ^ 64];
  out[threadIdx.x] = copy;
  if (copy.tag == 1 && copy.value == (threadIdx.x ^ 64) && copy.low == 5) atomicAdd(found, 1);
}

// At -O2 a pixel is worked on as one word, with the channel that is never set.
__global__ void paint(uchar4 *pixels, bool is_first) {
  uchar4 &pixel = pixels[threadIdx.x];
  if (is_first) {
    pixel.x = threadIdx.x, pixel.y = 1, pixel.z = 2;
  } else {
    uchar4 copy = pixel;
    copy.x += copy.y, copy.z *= 3;
    pixel = copy;
  }
}

__global__ void dynamic_shared() {
  extern __shared__ int room[];
  room[threadIdx.x] = 1; // mark: shared-overrun
}

__global__ void divergent_barrier(volatile int *out, bool bad) {
  if (bad && threadIdx.x < 64) {
    __syncthreads(); // mark: barrier-one
    out[threadIdx.x] = 2;
    return;
  }
  out[threadIdx.x] = 3;
  __syncthreads(); // mark: barrier-other
}

__device__ __noinline__ int descend(int depth) {
  volatile int room[16];
  room[depth % 16] = depth;
  int below = depth == 0 ? 0 : descend(depth - 1); // mark: descend
  return below + room[depth % 16];
}

__global__ void deep(int *out, int depth, int limit) {
  *out = descend(depth);
  if (*out > limit) abort(); // mark: abort
}

int main(int argc, char **argv) {
  std::string mode = argc > 1 ? argv[1] : "";
  bool bad = mode == "faulty";
  int *out = allocate<int>(N, true), *results = allocate<int>(16, true);
  deep<<<1, 1>>>(mode == "null" ? nullptr : results, mode == "overflow" ? 100000 : 1, mode == "abort" ? 0 : 100);
  printf("descended %d\n", fetch(results));

  count_in_one_wave<<<1, 64>>>(out, bad);
  store_in_one_wave<<<1, 64>>>(out, bad);
  between_blocks<<<BLOCKS, THREADS>>>(out, bad);
  missing_barrier<<<1, THREADS>>>(out, bad);
  last_block_sums<<<BLOCKS, THREADS>>>(out, (unsigned *)results + 1, results + 2);
  relay<<<BLOCKS, THREADS>>>(results + 8, out, results + 3, results + 4);
  harmless<<<BLOCKS, THREADS>>>(results + 5, (float *)results + 12, results + 6);
  printf("sums %d %d %d\n", fetch(results + 2), fetch(results + 4), fetch(results + 6));

  // A copy on the device leaves undefined what was undefined.
  int *in = allocate<int>(N, true);
  if (hipMemcpy(in, allocate<int>(N, !bad), N * sizeof(int), hipMemcpyDeviceToDevice)) return 2;
  use_undefined<<<1, THREADS>>>(in, out, allocate<int>(1, !bad));
  partly_filled<<<1, THREADS>>>(out, bad ? THREADS - 1 : THREADS);
  Padded *padded = allocate<Padded>(THREADS, false);
  fill_some<<<1, THREADS>>>(padded);
  copy_padding<<<1, THREADS>>>(padded, allocate<Padded>(THREADS, false), results + 7);
  printf("found %d\n", fetch(results + 7));
  uchar4 *pixels = allocate<uchar4>(THREADS, false);
  paint<<<1, THREADS>>>(pixels, true);
  paint<<<1, THREADS>>>(pixels, false);

  hipLaunchKernelGGL(dynamic_shared, 1, 64, (bad ? 63 : 64) * sizeof(int), 0);
  divergent_barrier<<<1, THREADS>>>(out, bad);
  return hipDeviceSynchronize();
}
