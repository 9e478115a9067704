#include "measure/progress.h"

#include <math.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/printable.h"
#include "base/text.h"
#include "base/utf8.h"

static const double SECONDS_BETWEEN_LINES = 10;

/* A case takes a fixed time plus a time per unit of cost. The latter starts as a guess, and then
 * follows the cases that are done. */
static double seconds_left(const progress *run, double elapsed_s) {
    const double guessed_cost = 2e8, guessed_s = 4;
    const double fixed_s =
        run->cases_done ? fmin(run->case_s, elapsed_s / (double)run->cases_done) : run->case_s;
    const double per_cost_s = (elapsed_s - fixed_s * (double)run->cases_done + guessed_s) /
                              (run->cost_done + guessed_cost);
    return fixed_s * (double)(run->cases - run->cases_done) +
           per_cost_s * (run->cost - run->cost_done);
}

static short_text text_of_wait(double seconds) {
    if (seconds < 90)
        return text_short("%.0f s", ceil(seconds));
    return seconds < 5400 ? text_short("%.0f min", seconds / 60)
                          : text_short("%.1f h", seconds / 3600);
}

void progress_show(progress *run, const char *id) {
    const int64_t now = clock_ns();
    const bool terminal = isatty(STDERR_FILENO);
    const bool due =
        !run->cases_done || (double)(now - run->shown_ns) > SECONDS_BETWEEN_LINES * 1e9;
    if (!run->cases_done)
        run->started_ns = now;
    if (run->silent || !(terminal || due))
        return;
    run->shown_ns = now;
    char line[256];
    snprintf(line, sizeof line, "[%lld/%lld] about %s left: %s", (long long)run->cases_done + 1,
             (long long)run->cases,
             text_of_wait(seconds_left(run, (double)(now - run->started_ns) / 1e9)).text, id);
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    const size_t width = size.ws_col ? size.ws_col - 1U : 79;
    if (terminal && width < sizeof line)
        line[width] = '\0';
    fputs(terminal ? "\r" : "", stderr);
    printable_put(utf8_mend(line), "", stderr);
    fputs(terminal ? "\033[K" : "\n", stderr);
}

void progress_clear(const progress *run) {
    if (!run->silent && isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}
