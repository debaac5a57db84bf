// The standard library's containers.
#include <array>
#include <atomic>
#include <cstdio>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stack>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

struct Item { int id; std::string name; };

// Keeps an object whole and in memory in an optimised build.
template <typename... T> void keep(T &...objects) {
    const void *addresses[] = {&objects...};
    __asm__ volatile("" : : "r"(addresses) : "memory");
}

__attribute__((noinline)) int show(const std::vector<int> &numbers, std::string text) {
    keep(text);
    return numbers.size() + text.size(); // mark: show
}

int main() {
    std::string text = "hello", empty_text, long_text(300, 'x');
    std::wstring wide = L"wide";
    std::string_view view = text;
    std::vector<int> numbers = {1, 2, 3}, none, many(300, 7);
    std::vector<bool> bits = {true, false, true};
    std::vector<std::vector<double>> rows = {{1.5}, {2.5, 3.5}};
    std::vector<Item> items = {{1, "one"}, {2, "two"}};
    std::array<int, 3> array = {4, 5, 6};
    std::list<int> list = {7, 8};
    std::deque<int> deque = {9, 10};
    std::map<int, std::string> map = {{1, "a"}, {2, "b"}, {3, "c"}}, empty_map;
    std::multimap<int, int> multimap = {{1, 2}};
    std::set<long> set = {30, 10, 20};
    std::unordered_map<std::string, int> hashed = {{"k", 1}, {"l", 2}};
    std::unordered_set<int> hashed_set = {5};
    std::optional<int> some = 5, nothing;
    std::pair<int, char> pair = {1, 'p'};
    std::tuple<int, double> tuple = {1, 2.5};
    std::unique_ptr<Item> unique(new Item{3, "three"}), no_unique;
    std::shared_ptr<int> shared = std::make_shared<int>(8), copy = shared, no_shared;
    std::weak_ptr<int> weak = shared;
    std::variant<int, std::string> either = "v";
    std::atomic<int> counter(3);
    std::stack<int> stack(deque);
    auto iterator = numbers.begin();
    auto entry = map.begin();
    keep(text, empty_text, long_text, wide, view, numbers, none, many, bits, rows, items, array, list, deque, map,
         empty_map, multimap, set, hashed, hashed_set, some, nothing, pair, tuple, unique, no_unique, shared,
         no_shared, weak, either, counter, stack, iterator, entry);
    std::fflush(stdout); // mark: filled
    return show(numbers, text) == 0;
}
