// One variable of every kind of C type.
#include <complex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <uchar.h>

enum color { RED, GREEN = 5, BLUE };
enum access { READ = 1, WRITE = 2, EXECUTE = 8 };
enum sign { MINUS = -1, ZERO };
typedef struct point { int x, y; } point_t;
typedef point_t *point_p;
typedef int (*binary_t)(int, int);
typedef float v4 __attribute__((vector_size(16)));
struct bits { unsigned a : 3; int b : 5; unsigned long wide : 40; bool on : 1; enum color c : 4; };
union word { int i; float f; unsigned char bytes[4]; };
struct node { int value; struct node *next; };
struct shape {
    char name[8];
    point_t corners[2];
    union { int id; char tag; };
    struct { double w, h; } size;
    enum { OPEN, SHUT } state;
    binary_t combine;
    const char *const label;
};
struct packet { int length; short data[]; };
struct opaque;
struct mixed { double d; int i; };
struct floats { float x, y, z; };
struct big { long a, b, c; };

int add(int a, int b) { return a + b; }
double scale(double x, float y, char c) { return x * y + c; }
long many(long a, long b, long c, long d, long e, long f, long g, long h) { return a + b + c + d + e + f + 10 * g + 100 * h; }
struct mixed mix(struct mixed m) { m.d *= 2; m.i++; return m; }
struct floats swap(struct floats f) { return (struct floats){f.z, f.y, f.x}; }
struct big grow(struct big b, int n) { b.c += n; return b; }
long double half(long double x) { return x / 2; }
double complex twice(double complex z) { return 2 * z; }
size_t length(const char *s) { return strlen(s); }
void nothing(void) {}

char c = 'a';
signed char sc = -3;
unsigned char uc = 200;
short s = -12;
unsigned short us = 65535;
int i = 42, negative = -7;
unsigned u = 4000000000u;
long l = -1234567890123;
unsigned long long ull = 18446744073709551615ull;
__int128 i128 = -((__int128)1 << 100);
unsigned __int128 u128 = ~(unsigned __int128)0;
bool yes = true;
uint8_t byte = 65;
float f = 3.14f;
double d = 0.1, reals[6] = {1e100, -0.0, 1e-5, 123456789.0, 1.0 / 0.0, 5e-324};
long double ld = 1.1L;
double complex z = 1.5 + 2.0 * I;
float complex zf = -1.0f * I;
enum color color = GREEN, stray = 9;
enum access access = READ | EXECUTE, odd = 5, none = 0;
enum sign sign = MINUS;
struct bits bits = {5, -3, 1099511627775ul, true, BLUE};
union word word = {.f = 1.0f};
point_t point = {1, 2}, points[12];
point_p pp = &point;
struct node last = {2, NULL}, first = {1, &last};
struct shape shape = {"box", {{0, 0}, {3, 4}}, {7}, {1.5, 2.5}, SHUT, add, "label"};
struct packet packet = {2, {10, 20}};
struct opaque *opaque = (struct opaque *)&i;
struct mixed mixed = {1.5, 2};
struct floats floats = {1, 2, 3};
struct big big = {1, 2, 3};
int numbers[5] = {1, 2, 3, 4, 5}, grid[2][3] = {{1, 2, 3}, {4, 5, 6}}, zeros[300], ramp[300], runs[40] = {1, 2, [20] = 3};
int cube[12][25], (*row)[3] = grid, *ip = &numbers[2], *null;
void *vp = &i;
char text[] = "hello", padded[32] = "hi", short_pad[6] = "ab", nuls[8] = "a\0b", names[2][6] = {"one", "two"};
char escapes[] = "tab\t\"q\" 'c' \\ \033[1m\177\200\377\n", utf8[] = "gr\303\274n";
char runs_text[64] = "abxxxxxxxxxxxxxxxxxxxxcd", long_text[400], *long_pointer = long_text;
const char *string = "pointer", *no_string, *wild = (char *)8, *list[3] = {"a", "bc", NULL};
unsigned char *bytes = (unsigned char *)text;
wchar_t wide[] = L"wide", *wide_pointer = wide;
char16_t narrow[] = u"ab";
char32_t letter = U'x';
binary_t binary = add;
v4 vector = {1, 2, 3, 4};
const volatile int cv = 3;
static int file_static = 9;
_Thread_local int per_thread = 77;

int with_arrays(int n, int m, const double matrix[n][m]) {
    int vla[n];
    static int calls = 4;
    memset(vla, 0, sizeof vla);
    for (int k = 0; k < n; k++) vla[k] = k * k;
    {
        int inner = vla[n - 1];
        return inner + matrix[1][1] + calls++ + file_static++; // mark: arrays
    }
}

int main(void) {
    for (int k = 0; k < 300; k++) ramp[k] = k, cube[k / 25][k % 25] = k, long_text[k] = 'a' + k % 26;
    const double matrix[3][2] = {{1, 2}, {3, 4}, {5, 6}};
    return with_arrays(3, 2, matrix) == 0;
}
