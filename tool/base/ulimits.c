#include "base/ulimits.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "base/system.h"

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
    const mapped_memory used = system_mapped_memory(pid);
    const int64_t all = left_of(RLIMIT_AS, used.all), data = left_of(RLIMIT_DATA, used.data);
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
