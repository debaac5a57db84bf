// Control flow for stepping: constructors, virtual calls, templates, a lambda and an exception.
volatile int seed = 3, sink;

struct Shape {
    explicit Shape(int size) : size(size) {
        sink = size;
    }
    virtual int area() const = 0;
    int size;
};

struct Square : Shape {
    using Shape::Shape;
    __attribute__((noinline)) int area() const override {
        return size * size; // mark: bottom
    }
};

template <typename Action> __attribute__((noinline)) int twice(Action action) {
    int first = action(1);
    sink = first;
    return first + action(2);
}

__attribute__((noinline)) void refuse(int code) {
    if (code > 0)
        throw code; // mark: throw
}

int main() {
    Square square(seed); // mark: start
    const Shape &shape = square;
    sink = twice([&](int factor) {
        return factor * shape.area();
    });
    sink = shape.area();
    try {
        refuse(seed); // mark: jump
        sink = -1;
    } catch (int code) {
        sink = code; // mark: caught
    }
    return 0; // mark: end
}
