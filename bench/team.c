/* Stops once the whole team has started. */
int main(void) {
  int count = 0;
#pragma omp parallel shared(count)
  {
#pragma omp barrier
#pragma omp master
    count++;
#pragma omp barrier
  }
  return count - 1;
}
