// Allocates padded rows, which HIP ties to images, and then asks for real images.
#include <hip/hip_runtime.h>

#include <cstdio>

constexpr int width = 25, height = 6, row = width * sizeof(int);

__global__ void number(char *rows, size_t pitch) {
  reinterpret_cast<int *>(rows + blockIdx.x * pitch)[threadIdx.x] += blockIdx.x * width + threadIdx.x;
}

void use(void *rows, size_t pitch) {
  int cells[width * height] = {}, right = 0;
  (void)hipMemset2D(rows, pitch, 1, row, height);
  number<<<height, dim3(width)>>>(static_cast<char *>(rows), pitch);
  (void)hipMemcpy2D(cells, row, rows, pitch, row, height, hipMemcpyDeviceToHost);
  for (int i = 0; i < width * height; i++) right += cells[i] == 0x01010101 + i;
  std::printf("pitch %zu, %d right\n", pitch, right);
}

int main() {
  void *rows;
  size_t pitch;
  hipPitchedPtr box;
  if (hipMallocPitch(&rows, &pitch, row, height) != hipSuccess) return 1;
  if (hipMalloc3D(&box, make_hipExtent(row, height, 2)) != hipSuccess) return 2;
  use(rows, pitch);
  use(static_cast<char *>(box.ptr) + box.pitch * height, box.pitch);
  std::fflush(stdout);

  hipArray *array;
  hipChannelFormatDesc format = hipCreateChannelDesc<int>();
  if (hipMallocArray(&array, &format, width, height) == hipSuccess) return 3;
  hipResourceDesc resource = {};
  resource.resType = hipResourceTypeLinear;
  resource.res.linear = {rows, format, row};
  hipTextureDesc sampling = {};
  hipTextureObject_t texture;
  if (hipCreateTextureObject(&texture, &resource, &sampling, nullptr) == hipSuccess) return 4;
}
