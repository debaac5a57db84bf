// Forks or vforks a child, which passes the parent's breakpoint and then perhaps execs.
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) int report(const char *who) {
    return (int)strlen(who); // mark: report
}

int main(int argc, char **argv) {
    const char *scene = argc > 1 ? argv[1] : "fork";
    if (strcmp(scene, "replaced") == 0)
        return report("replaced");
    pid_t child = strcmp(scene, "vfork") == 0 ? vfork() : fork(); // mark: fork
    if (child == 0) { // mark: forked
        int length = report("child");
        if (strcmp(scene, "fork") != 0)
            execl(argv[0], argv[0], "replaced", (char *)NULL);
        _exit(length);
    }
    int status = 0;
    waitpid(child, &status, 0);
    report("parent");
    printf("the child ended with %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -1);
}
