// Has no GPU code of its own.
#include <stdio.h>

int squares(int count);

int main(void) {
    printf("squares %d\n", squares(4));
}
