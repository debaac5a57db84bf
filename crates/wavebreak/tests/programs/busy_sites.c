// Instructions that depend on where they are, each under a label, run again and again.
#include <stdio.h>

long counter, odd;
long *volatile where = &counter;

static void pass(long round) {
    __asm__ volatile("relative_store: addq $1, counter(%%rip)\n"
                     "test $1, %0\n"
                     "short_branch: jz 1f\n"
                     "addq $1, odd(%%rip)\n"
                     "1: near_jump: jmp 2f\n"
                     "ud2\n"
                     "2: relative_load: mov where(%%rip), %%rax\n"
                     "may_fault: mov (%%rax), %%rax\n"
                     "after_load: sub $128, %%rsp\n"
                     "a_call: call 3f\n"
                     "add $128, %%rsp\n"
                     "jmp 4f\n"
                     "3: a_return: ret\n"
                     "4:"
                     :
                     : "d"(round)
                     : "rax", "cc", "memory");
}

int main(void) {
    for (long round = 0; round < 100; round++)
        pass(round);
    printf("%ld passes, %ld odd\n", counter, odd);
    fflush(stdout);
    where = NULL;
    pass(0);
}
