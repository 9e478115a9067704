#include "base/ulimits.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "base/proc.h"
#include "base/short_text.h"

static int64_t limit_on(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur < INT64_MAX ? (int64_t)limit.rlim_cur
                                                                          : INT64_MAX;
}

static int64_t left_of(int resource, int64_t used) {
    const int64_t limit = limit_on(resource);
    return limit == INT64_MAX ? limit : limit > used ? limit - used : 0;
}

int64_t ulimits_available_memory(pid_t pid) {
    const short_text status = text_short("/proc/%d/status", (int)pid);
    const int64_t all = left_of(RLIMIT_AS, proc_field(status.text, "VmSize:", 0) * 1024);
    const int64_t data = left_of(RLIMIT_DATA, proc_field(status.text, "VmData:", 0) * 1024);
    return all < data ? all : data;
}

const char *ulimits_memory_note(void) {
    static char note[128];
    const int64_t all = limit_on(RLIMIT_AS), data = limit_on(RLIMIT_DATA);
    if (all == INT64_MAX && data == INT64_MAX)
        return "";
    if (all == INT64_MAX || data >= all)
        snprintf(note, sizeof note, " (ulimit -%c is %s)", data < all ? 'd' : 'v',
                 text_of_bytes((double)(data < all ? data : all)).text);
    else
        snprintf(note, sizeof note, " (ulimit -v is %s, and -d is %s)",
                 text_of_bytes((double)all).text, text_of_bytes((double)data).text);
    return note;
}

const char *ulimits_explain(int error) {
    static char text[256];
    const int64_t count = limit_on(error == EMFILE ? RLIMIT_NOFILE : RLIMIT_NPROC);
    if ((error == EMFILE || error == EAGAIN) && count < INT64_MAX)
        snprintf(text, sizeof text, "%s (ulimit -%c is %lld)", strerror(error),
                 error == EMFILE ? 'n' : 'u', (long long)count);
    else
        snprintf(text, sizeof text, "%s%s", strerror(error),
                 error == ENOMEM ? ulimits_memory_note() : "");
    return text;
}
