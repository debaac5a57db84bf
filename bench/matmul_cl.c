/* matmul.hip in OpenCL, for Oclgrind. Times the kernel alone. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <omp.h>
#include <stdio.h>

#ifndef WIDTH
#define WIDTH 256
#endif

enum { N = WIDTH, TILE = 16 };
static float a[N * N], b[N * N], c[N * N];
static const char *source =
    "kernel void matmul(global const float *a, global const float *b, global float *c, int n) {"
    "  local float ta[16][16], tb[16][16];"
    "  int x = get_local_id(0), y = get_local_id(1), col = get_global_id(0), row = get_global_id(1);"
    "  float sum = 0;"
    "  for (int t = 0; t < n; t += 16) {"
    "    ta[y][x] = a[row * n + t + x];"
    "    tb[y][x] = b[(t + y) * n + col];"
    "    barrier(CLK_LOCAL_MEM_FENCE);"
    "    for (int k = 0; k < 16; k++) sum += ta[y][k] * tb[k][x];"
    "    barrier(CLK_LOCAL_MEM_FENCE);"
    "  }"
    "  c[row * n + col] = sum;"
    "}";

int main(void) {
  for (int i = 0; i < N * N; i++) a[i] = i % 7, b[i] = i % 5;
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 2;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 1, &device, "", NULL, NULL)) return 2;
  cl_kernel kernel = clCreateKernel(program, "matmul", NULL);
  float *host[] = {a, b, c};
  cl_mem buffers[3];
  for (int i = 0; i < 3; i++) {
    buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof a, host[i], NULL);
    clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]);
  }
  clSetKernelArg(kernel, 3, sizeof(int), &(int){N});
  double start = omp_get_wtime();
  if (clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){N, N}, (size_t[]){TILE, TILE}, 0, NULL, NULL)) return 2;
  clFinish(queue);
  double took = omp_get_wtime() - start;
  clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, sizeof c, c, 0, NULL, NULL);
  double sum = 0;
  for (int i = 0; i < N * N; i++) sum += c[i];
  printf("SECONDS %.6f CHECKSUM %.0f\n", took, sum);
}
