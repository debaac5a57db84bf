/* A library with a target region. */
int square(int n) {
#pragma omp target map(tofrom : n)
  n *= n;
  return n;
}
