/* Has no GPU code. It runs the program that follows its first argument, "exec" or "fork". */
#include "relay.h"

int main(int argc, char **argv)
{
    return relay(argc, argv); // mark: relay
}
