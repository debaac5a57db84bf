// A library that is loaded and unloaded at run time.
__thread long visits = 100;

long greet(long step) {
    visits += step;
    return visits; // mark: greet
}
