// Constants that are wider than DWARF's usual forms.
enum class Wide : __int128 { small = 1, large = static_cast<__int128>(1) << 100 };

Wide wide = Wide::large;

int main() { return wide == Wide::small; }
