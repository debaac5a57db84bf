// A kernel in a shared library.
int squares(int count) {
    int sum = 0;
#pragma omp target map(tofrom : sum)
    for (int i = 1; i <= count; i++)
        sum += i * i; // mark: kernel
    return sum;
}
