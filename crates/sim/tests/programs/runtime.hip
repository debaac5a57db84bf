// Uses HIP's runtime and device features, and checks each result against the host's.
// With an argument, it does only the thing that this names.
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>
// This one needs the runtime's.
#include <hip/hip_cooperative_groups.h>

#include <atomic>
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

#define REQUIRE(condition) \
  ((condition) ? (void)0 : (std::printf("line %d: %s\n", __LINE__, #condition), std::exit(1)))
#define HIP(call) REQUIRE(hip##call == hipSuccess)

constexpr int n = 1000, bytes = n * sizeof(int);

__device__ int counter = 5;
__constant__ int weights[4];

__device__ int place() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void scale(int *cells, int factor) {
  if (place() < n) cells[place()] = cells[place()] * factor + 1;
}

template <typename T> T *managed(int count) {
  T *memory;
  HIP(MallocManaged(&memory, count * sizeof(T)));
  HIP(Memset(memory, 0, count * sizeof(T)));
  return memory;
}

void streams_and_events() {
  int *pinned, *device, *other;
  HIP(HostMalloc(&pinned, bytes));
  HIP(Malloc(&device, bytes));
  HIP(Malloc(&other, bytes));
  std::iota(pinned, pinned + n, 0);
  hipStream_t first, second;
  hipEvent_t start, scaled;
  HIP(StreamCreateWithFlags(&first, hipStreamNonBlocking));
  HIP(StreamCreateWithFlags(&second, hipStreamNonBlocking));
  HIP(EventCreate(&start));
  HIP(EventCreate(&scaled));

  // The callback holds the first stream back until everything is queued.
  static std::atomic<bool> queued;
  HIP(EventRecord(start, first));
  HIP(StreamAddCallback(first, [](hipStream_t, hipError_t, void *) { while (!queued) {} }, nullptr, 0));
  HIP(MemcpyAsync(device, pinned, bytes, hipMemcpyHostToDevice, first));
  scale<<<4, 256, 0, first>>>(device, 3);
  HIP(EventRecord(scaled, first));
  HIP(StreamWaitEvent(second, scaled, 0));
  HIP(MemcpyAsync(other, device, bytes, hipMemcpyDeviceToDevice, second));
  scale<<<4, 256, 0, second>>>(other, 2);
  HIP(MemcpyAsync(pinned, other, bytes, hipMemcpyDeviceToHost, second));
  REQUIRE(hipStreamQuery(second) == hipErrorNotReady && pinned[7] == 7);
  queued = true;
  HIP(StreamSynchronize(second));
  for (int i = 0; i < n; i++) REQUIRE(pinned[i] == (3 * i + 1) * 2 + 1);
  float milliseconds = 0;
  HIP(EventElapsedTime(&milliseconds, start, scaled));
  REQUIRE(milliseconds > 0 && milliseconds < 1e6);
  HIP(StreamDestroy(first));
  HIP(Free(device));
  HIP(HostFree(pinned));
}

void kinds_of_memory() {
  std::vector<int> own(n, 4), large(3 << 20, 9);
  int *seen, *device;
  HIP(HostRegister(own.data(), bytes, hipHostRegisterMapped));
  HIP(HostGetDevicePointer(reinterpret_cast<void **>(&seen), own.data(), 0));
  scale<<<4, dim3(256)>>>(seen, 5);
  HIP(DeviceSynchronize());
  HIP(HostUnregister(own.data()));
  REQUIRE(own == std::vector<int>(n, 21));

  HIP(Malloc(&device, 12 << 20));
  HIP(Memcpy(device, large.data(), 12 << 20, hipMemcpyHostToDevice));
  HIP(Memset(device + 100, 1, 8));
  HIP(Memcpy2D(own.data(), 16, device + 99, 4000, 16, 2, hipMemcpyDeviceToHost));
  REQUIRE(own[0] == 9 && own[1] == 0x01010101 && own[3] == 9 && own[5] == 9 && own[8] == 21);
  HIP(Memcpy(large.data(), device, 12 << 20, hipMemcpyDeviceToHost));
  REQUIRE(large[101] == 0x01010101 && large.back() == 9);

  // This program has no use for images, so HIP is spared compiling their kernels.
  int has_images, alignment;
  HIP(DeviceGetAttribute(&has_images, hipDeviceAttributeImageSupport, 0));
  HIP(DeviceGetAttribute(&alignment, hipDeviceAttributeTexturePitchAlignment, 0));
  REQUIRE(!has_images && alignment == 256);
}

__global__ void weigh(int *sums) {
  extern __shared__ int parts[];
  int me = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  parts[me] = me * weights[blockIdx.y];
  for (int half = 64; half > 0; half /= 2) {
    __syncthreads();
    if (me < half) parts[me] += parts[me + half];
  }
  if (me == 0) sums[blockIdx.y] = parts[0], atomicAdd(&counter, 1);
}

void globals_and_shared_memory() {
  int given[4] = {1, 2, 3, 4}, *sums = managed<int>(4), count;
  HIP(MemcpyToSymbol(HIP_SYMBOL(weights), given, sizeof given));
  weigh<<<dim3(1, 4), dim3(8, 4, 4), 128 * sizeof(int)>>>(sums);
  HIP(MemcpyFromSymbol(&count, HIP_SYMBOL(counter), sizeof count));
  for (int i = 0; i < 4; i++) REQUIRE(sums[i] == 127 * 64 * given[i]);
  REQUIRE(count == 9);
}

__host__ __device__ __noinline__ int depth(int i) {
  volatile int marks[5] = {i, 1, 2, 3, 4};
  return i ? depth(i - 1) + marks[i % 5] : 0;
}

__global__ void in_lanes(float *out, double *total) {
  int lane = threadIdx.x, sum = lane;
  for (int step = 32; step > 0; step /= 2) sum += __shfl_xor(sum, step);
  __half2 pair = __floats2half2_rn(lane, 0.5f);
  out[lane] = sum + __popcll(__ballot(lane % 3 == 0)) + depth(lane % 7) +
              __low2float(__hfma2(pair, __float2half2_rn(2), pair));
  atomicAdd(total, 0.25 * lane);
}

// A is 16 by 4, with A[i][k] = i + k, and B is 4 by 16, with B[k][j] = k * j.
__global__ void multiply(float *product) {
  int lane = threadIdx.x, k = lane / 16, j = lane % 16;
  using four = float __attribute__((ext_vector_type(4)));
  four sums = 0;
#if defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__)
  sums = __builtin_amdgcn_mfma_f32_16x16x4f32(j + k, k * j, sums, 0, 0, 0);
#else
  for (int term = 0; term < 16; term++) sums[term / 4] += (4 * k + term / 4 + term % 4) * (term % 4) * j;
#endif
  for (int row = 0; row < 4; row++) product[(4 * k + row) * 16 + j] = sums[row];
}

void arithmetic() {
  float *out = managed<float>(64), *product = managed<float>(256);
  double *total = managed<double>(1);
  in_lanes<<<1, dim3(64)>>>(out, total);
  multiply<<<1, dim3(64)>>>(product);
  HIP(DeviceSynchronize());
  for (int lane = 0; lane < 64; lane++) REQUIRE(out[lane] == 2016 + 22 + depth(lane % 7) + 3 * lane);
  for (int i = 0; i < 256; i++) REQUIRE(product[i] == (6 * (i / 16) + 14) * (i % 16));
  REQUIRE(*total == 504);
}

// Each block spins until the one after it has had its turn.
__global__ void in_reverse(int *turn) {
  while (atomicAdd(turn, 0) != int(gridDim.x - 1 - blockIdx.x)) {}
  atomicAdd(turn, 1);
}

__global__ void talk(int expected) {
  int *cell = static_cast<int *>(malloc(sizeof(int)));
  *cell = 6 * threadIdx.x;
  if (threadIdx.x == 7) printf("the GPU says %d and %s\n", *cell, "hello");
  assert(*cell == expected * int(threadIdx.x));
  free(cell);
}

// In each round, every thread takes what a thread of the next block wrote in the round before.
__global__ void rotate(int *cells, int rounds) {
  auto grid = cooperative_groups::this_grid();
  for (int round = 0; round < rounds; round++) {
    int next = cells[(place() + blockDim.x) % grid.size()];
    grid.sync();
    cells[place()] = next;
    grid.sync();
  }
}

void cooperative_launch() {
  constexpr int threads = 128;
  hipDeviceProp_t device;
  int per_unit, rounds = 5;
  HIP(GetDeviceProperties(&device, 0));
  HIP(OccupancyMaxActiveBlocksPerMultiprocessor(&per_unit, rotate, threads, 0));
  const int blocks = per_unit * device.multiProcessorCount, count = blocks * threads;
  REQUIRE(device.cooperativeLaunch && blocks > rounds);
  int *cells = managed<int>(count);
  // HIP 6 overwrites the arguments of a cooperative launch that is the first to need its heap.
  scale<<<1, 1>>>(cells, 1);
  HIP(DeviceSynchronize());
  std::iota(cells, cells + count, 0);
  void *arguments[] = {&cells, &rounds};
  auto launch = [&](int grid) {
    return hipLaunchCooperativeKernel(reinterpret_cast<void *>(rotate), grid, threads, arguments, 0, nullptr);
  };
  REQUIRE(launch(blocks) == hipSuccess && launch(blocks) == hipSuccess);
  HIP(DeviceSynchronize());
  for (int i = 0; i < count; i++) REQUIRE(cells[i] == (i + 2 * rounds * threads) % count);
  REQUIRE(launch(100000) == hipErrorCooperativeLaunchTooLarge);
}

__global__ void mark_last(int *last) {
  if (place() == 99999999) *last = place();
}

// HIP 6 gives 1 KiB of stack unless told otherwise, too little for `malloc` at -O0. HIP 5 lacks this.
extern "C" [[gnu::weak]] int set_limit(int limit, size_t value) asm("hipDeviceSetLimit");

int main(int argc, char **argv) {
  if (set_limit) set_limit(0, 8192);
  std::string what = argc > 1 ? argv[1] : "";
  int *number = managed<int>(1), devices;
  if (what == "assert") talk<<<1, 8>>>(5);
  if (what == "host-pointer") scale<<<1, 1>>>(&argc, 2);
  if (what == "huge") mark_last<<<100000000 / 256, dim3(256)>>>(number);
  if (what == "cooperative") cooperative_launch();
  if (what == "not-cooperative") rotate<<<2, 1>>>(managed<int>(2), 1);
  if (what == "") {
    // This comes before other streams: HIP 5.2 stops hearing a stream's host calls once another
    // may make some, and HIP 6 waits for the stream of the very first launch.
    talk<<<1, 8>>>(6);
    kinds_of_memory();
    streams_and_events();
    globals_and_shared_memory();
    arithmetic();
    in_reverse<<<4, 1>>>(number);
    HIP(GetDeviceCount(&devices));
    for (int device = 0; device < devices; device++) {
      HIP(DeviceSynchronize());
      HIP(SetDevice(device));
      scale<<<1, 1>>>(number, 10);
    }
  }
  HIP(DeviceSynchronize());
  std::printf("%d\n", *number);
}
