// C++'s own kinds of types and names.
namespace geo {
int count = 3;
constexpr double ratio = 1.5;
enum class Unit : char { Metre = 1, Foot };
enum Plain { One = 1, Two = 2, Three = 3 };
namespace deep { long level = 9; }
struct Point {
    int x, y;
    int sum() const { return x + y; }
    Point operator+(const Point &other) const { return {x + other.x, y + other.y}; }
    int operator[](int index) const { return index ? y : x; }
};
bool operator==(const Point &a, const Point &b) { return a.x == b.x; }
}
namespace { int hidden = 5; }
namespace alias = geo::deep;

class Base {
public:
    Base(int number) : id(number) {}
    virtual int kind() const { return 1; }
    static int made;
    static const int limit = 10;
    static int twice(int n) { return 2 * n; }
    typedef int id_type;
protected:
    id_type id;
private:
    char secret = 's';
};
int Base::made = 2;
struct Extra { double weight = 0.5; };
class Derived : public Extra, public Base {
public:
    Derived() : Base(7) {}
    int kind() const override { return 2; }
    int inspect(int &by, const geo::Point &at);
    int own = 11;
};
struct Top { int top = 1; };
struct Left : virtual Top { int left = 2; };
struct Right : virtual Top { int right = 3; };
struct Bottom : Left, Right { int bottom = 4; };
struct Empty {};
struct Handle { virtual ~Handle() {} } handle;
struct Self { static Self instance; int n = 1; };
Self Self::instance;
struct Owner { int n; explicit Owner(int value) : n(value) {} Owner(const Owner &other) : n(other.n) {} };
template <typename T, int N> struct Box { T items[N]; T first() const { return items[0]; } };
template <typename T> T larger(T a, T b) { return a > b ? a : b; }

int pick(int) { return 1; }
int pick(double) { return 2; }
int pick(const char *) { return 3; }
int pick(const Base &) { return 4; }
int pick(int, int) { return 5; }
Owner own(int n) { return Owner(n); }
int &same(int &n) { return n; }

Derived derived;
Base *base = &derived;
Base &base_reference = derived;
Bottom bottom;
Right *right = &bottom;
Empty empty;
geo::Point point = {1, 2};
geo::Unit unit = geo::Unit::Foot;
geo::Plain plain = geo::Two;
Box<short, 2> box = {{4, 5}};
Box<geo::Point, 1> boxed = {{{6, 7}}};
int geo::Point::*field = &geo::Point::y;
int (geo::Point::*method)() const = &geo::Point::sum;
int (Base::*virtual_method)() const = &Base::kind;
bool flag = true;
decltype(nullptr) nothing;

__attribute__((noinline)) void opaque() { __asm__ volatile("" ::: "memory"); }

__attribute__((noinline)) int Derived::inspect(int &by, const geo::Point &at) {
    using namespace geo;
    int &&moved = by + 1;
    auto add = [&by, at, this](int n) {
        return n + by + at.x + own; // mark: lambda
    };
    opaque();
    opaque(); // mark: method
    opaque();
    return add(moved) + count;
}

int main() {
    int by = 4;
    int used = point.sum() + (point + point)[1] + box.first() + larger(1, 2) + larger(1.0, 2.0) + Base::twice(hidden++);
    return derived.inspect(by, point) + used + geo::ratio + alias::level == 0;
}
