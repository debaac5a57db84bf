// Calls a function for each byte of its input, and answers with the byte.
#include <unistd.h>

void tick(char byte) {
    write(1, &byte, 1);
}

int main(void) {
    for (char byte; read(0, &byte, 1) == 1;)
        tick(byte);
}
