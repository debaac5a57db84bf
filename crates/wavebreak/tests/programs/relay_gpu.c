/* Runs a kernel on each GPU, hands over as relay.c does, and runs them again if it is still there. */
#include <omp.h>

#include "relay.h"

static void on_each_gpu(int round)
{
    for (int device = 0; device < omp_get_num_devices(); device++) {
        int result = 0;
#pragma omp target device(device) map(tofrom : result)
        result = 10 * round + device + 100 * omp_is_initial_device(); // mark: kernel
        printf("result %d\n", result);
    }
}

int main(int argc, char **argv)
{
    on_each_gpu(1);
    relay(argc, argv);
    on_each_gpu(2);
    return 0;
}
