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

static short_text text_of_wait(double seconds) {
    if (seconds < 90)
        return text_short("%.0f s", ceil(seconds));
    return seconds < 5400 ? text_short("%.0f min", seconds / 60)
                          : text_short("%.1f h", seconds / 3600);
}

void progress_line(progress *run, double seconds_left, const char *place, const char *detail) {
    const int64_t now = clock_ns();
    const bool terminal = isatty(STDERR_FILENO);
    const bool due = !run->shown_ns || (double)(now - run->shown_ns) > SECONDS_BETWEEN_LINES * 1e9;
    if (run->silent || !(terminal || due))
        return;
    run->shown_ns = now;
    char line[256];
    snprintf(line, sizeof line, "[%s] about %s left: %s", place, text_of_wait(seconds_left).text,
             detail);
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    const size_t width = size.ws_col ? size.ws_col - 1U : 79;
    if (terminal && width < sizeof line)
        line[width] = '\0';
    fputs(terminal ? "\r" : "", stderr);
    printable_put(utf8_mend(line), "", stderr);
    fputs(terminal ? "\033[K" : "\n", stderr);
}

/* The plan's estimates are scaled by how they have held so far. They count as having held for the
 * first seconds, so that one case does not decide. */
void progress_show(progress *run, const char *id) {
    const double trusted_s = 2;
    if (!run->cases_done)
        run->started_ns = clock_ns();
    const double elapsed_s = (double)(clock_ns() - run->started_ns) / 1e9;
    const double pace = (elapsed_s + trusted_s) / (run->expected_done_s + trusted_s);
    progress_line(
        run, pace * (run->expected_s - run->expected_done_s),
        text_short("%lld/%lld", (long long)run->cases_done + 1, (long long)run->cases).text, id);
}

void progress_clear(const progress *run) {
    if (!run->silent && isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}
