// Initialised data, which can be read from the file alone.
struct Pair { int first; double second; unsigned bits : 3; };
struct Loop { const Loop &self; const Loop *next; };
enum Flags { A = 1, B = 2 };

int n = 3;
int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
char text[8] = "a\033[2J";
double huge[1 << 20];
Pair pair = {1, 2.5, 5};
Flags flags = B;
extern const Loop loop;
const Loop loop = {loop, &loop};

int main() { return n; }
