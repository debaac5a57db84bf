// For each byte on standard input, which is a socket, a new child connects to the simulator, sends
// back its id with that connection, and waits to be killed.
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static void hand_over_connection(const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path + 1, name, sizeof address.sun_path - 2);
    int connection = socket(AF_UNIX, SOCK_STREAM, 0), pid = getpid();
    socklen_t length = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name);
    if (connect(connection, (struct sockaddr *)&address, length) != 0)
        shutdown(0, SHUT_RDWR);

    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof connection)] = {0};
    struct iovec data = {&pid, sizeof pid};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof connection), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &connection, sizeof connection);
    sendmsg(0, &message, 0);
    close(connection);
}

int main(int argc, char **argv) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    if (argc != 2 || mmap((void *)HOST, HOST_SIZE, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED)
        return 1;
    pid_t child = 0;
    for (char byte; read(0, &byte, 1) == 1;) {
        if (child > 0) {
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
        }
        child = fork();
        if (child == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            hand_over_connection(argv[1]);
            for (;;)
                pause();
        }
    }
    return 0;
}
