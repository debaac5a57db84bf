// Texts and containers at a debugger's limits, and just past them.
#include <cstring>
#include <map>
#include <string>

template <int size> struct Text {
    char letters[size];
    Text() { memset(letters, 'x', size); }
};

Text<1 << 20> fitting;
Text<(1 << 20) + 1> excessive;

char first_of(decltype(fitting) text) { return text.letters[0]; }
char first_of(decltype(excessive) text) { return text.letters[0]; }

int main() {
    std::string at_limit(1 << 18, 'x'), past_limit((1 << 18) + 1, 'x');
    std::map<int, long> squares;
    for (long i = 0; i <= 100000; i++) squares.emplace_hint(squares.end(), i, i * i);
    return 0; // mark: filled
}
