// Names that need scopes, overloads, templates and operators to tell apart.
#define KEEP __attribute__((noinline))

volatile int sink;

namespace geometry {
enum class Unit { metre, foot };
int instances = 2;

struct Shape {
    static int made;
    int sides;
    KEEP explicit Shape(int count) : sides(count) { made++; }
    KEEP int area() const;
    KEEP int scale(int by) { return sides *= by; }
    KEEP int scale(double by, const char *why)
    {
        sink = why[0];
        return sides = static_cast<int>(sides * by); // mark: overload
    }
    KEEP bool operator<(const Shape &other) const { return sides < other.sides; }
    KEEP int operator()(long index) const { return sides + static_cast<int>(index); }
};

int Shape::made;

int Shape::area() const
{
    int squared = sides * sides;
    return squared + sink; // mark: method
}

template <typename T> KEEP T largest(T left, T right)
{
    T result = left < right ? right : left;
    sink = static_cast<int>(result); // mark: template
    return result;
}
} // namespace geometry

namespace {
KEEP int hidden(const geometry::Shape &shape, geometry::Unit unit)
{
    return shape.area() + static_cast<int>(unit) + sink;
}
} // namespace

KEEP int area(int side)
{
    return side * sink;
}

int main(int argc, char **)
{
    geometry::Shape square(argc + 3), triangle(3);
    square.scale(2);
    square.scale(1.5, "because");
    sink = (square < triangle) + square(argc) + area(argc);
    sink = hidden(square, argc > 1 ? geometry::Unit::foot : geometry::Unit::metre);
    geometry::largest(argc, 2);
    geometry::largest(1.0 * argc, 2.5);
    return geometry::instances - 2;
}
