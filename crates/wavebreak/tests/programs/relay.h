/* Hands over to the program in argv[2], in this process after "exec" and in a child after "fork". */
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int relay(int argc, char **argv)
{
    int status = 0;
    fflush(stdout);
    if (argc < 3)
        return 0;
    if (strcmp(argv[1], "exec") == 0 || fork() == 0) {
        execv(argv[2], argv + 2);
        _exit(127);
    }
    wait(&status);
    printf("the child ended with %d\n", status);
    return 0;
}
