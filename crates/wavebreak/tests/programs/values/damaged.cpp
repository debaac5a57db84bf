// Containers and objects in states that a bug, or a constructor that has not run, leaves them in.
#include <cstring>
#include <list>
#include <map>
#include <string>
#include <vector>

struct Shape { virtual ~Shape() {} int sides = 3; };

template <typename T> T &garbage(unsigned char byte) {
    // cppcheck-suppress memsetClass
    return *static_cast<T *>(std::memset(operator new(sizeof(T)), byte, sizeof(T)));
}

int main() {
    auto &list = *new std::list<int>{1, 2, 3};
    std::prev(list.end())._M_node->_M_next = list.begin()._M_node;
    auto &map = *new std::map<int, int>{{1, 1}, {2, 2}, {3, 3}};
    std::next(map.begin())._M_node->_M_right->_M_left = std::next(map.begin())._M_node->_M_right;
    auto &vector = *new std::vector<int>;
    const unsigned long ends[3] = {8, 1ul << 60, 1ul << 60};
    std::memcpy(static_cast<void *>(&vector), ends, sizeof ends);
    auto &text = garbage<std::string>(0x7f);
    auto &shape = garbage<Shape>(0x11);
    return list.size() + map.size() + vector.size() + text.size() + shape.sides; // mark: damaged
}
