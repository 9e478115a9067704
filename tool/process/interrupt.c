#include "process/interrupt.h"

#include <signal.h>
#include <stddef.h>

#include "base/fault.h"

static volatile sig_atomic_t arrived;

static void note_signal(int number) {
    arrived = number;
}

void interrupt_watch(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction action = {.sa_handler = note_signal,
                                     .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    for (int k = 0; k < COUNT_OF(numbers); k++) {
        struct sigaction before;
        sigaction(numbers[k], &action, &before);
        if (numbers[k] == SIGHUP && before.sa_handler == SIG_IGN) /* under nohup */
            sigaction(SIGHUP, &before, NULL);
    }
}

int interrupted(void) {
    return arrived;
}
