#ifndef TOOL_SETTINGS_H
#define TOOL_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct settings {
    double time_s;      /* of timed calls, for each case and backend */
    double timeout_s;   /* for one call; 0 scales it with the case */
    int64_t warmup;     /* untimed calls after the first; -1 goes by time */
    int64_t runs;       /* timed calls; 0 goes by time */
    int64_t rounds;     /* 0 chooses */
    int64_t max_memory; /* bytes; 0 asks the system */
    int64_t seed;
    bool on_gpu;
    int gpu_index;
    bool cold;
    bool comparing; /* one pass of many: no limit, and little warming */
    bool enduring;  /* a long one, in search of stalls: no call between the rounds goes untimed */
    bool trusting;  /* the dear checks have been made in an earlier pass */
    bool verbose;
} settings;

static inline const char *settings_device(const settings *with) {
    return with->on_gpu ? "cuda" : "cpu";
}

#endif
