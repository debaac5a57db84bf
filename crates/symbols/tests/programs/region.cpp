// GCC names the region after the mangled name of its function.
namespace solver {
int sweep(int start)
{
#pragma omp parallel reduction(+ : start)
    start++;
    return start;
}
} // namespace solver

int main()
{
    return solver::sweep(0) > 0 ? 0 : 1;
}
