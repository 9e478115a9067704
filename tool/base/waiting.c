#include "base/waiting.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"

waiting waiting_of(pid_t pid) {
    waiting found = {pid, NAN, NAN};
    FILE *file = fopen(text_short("/proc/%d/schedstat", (int)pid).text, "re");
    if (file && fscanf(file, "%lf %lf", &found.ran_ns, &found.waited_ns) != 2)
        found.waited_ns = NAN;
    if (file)
        fclose(file);
    return found;
}

/* A process that sleeps is neither running nor waiting, so the span may be longer than both. */
double waiting_share(waiting before, waiting after, double span_ns) {
    const double waited = after.waited_ns - before.waited_ns, ran = after.ran_ns - before.ran_ns;
    return before.pid == after.pid ? waited / fmax(waited + ran, span_ns) : NAN;
}
