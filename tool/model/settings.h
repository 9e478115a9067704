/* How cases are to be measured. */
#ifndef TOOL_SETTINGS_H
#define TOOL_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct settings {
    double time_s;      /* of timed calls, for each case and backend */
    double timeout_s;   /* for one call; 0 scales it with the case */
    double budget_s;    /* wall time for all cases; 0 if none was given */
    int64_t warmup;     /* untimed calls after the first; -1 chooses them by their time */
    int64_t runs;       /* timed calls; 0 chooses them by `time_s` */
    int64_t rounds;     /* 0 lets opmark choose */
    int64_t max_memory; /* bytes; 0 asks the system */
    int64_t gap_bytes;  /* that a model moves between two calls of this case; 0 for no model */
    int64_t seed;
    bool on_gpu;
    int gpu_index;
    bool tf32;
    bool cold;
    bool all_cases;  /* leave out none of a model's cases */
    bool time_given; /* the user chose `time_s` */
    bool brief;      /* a case of a model, for which only plug-ins get the costly checks */
    bool comparing;  /* this is one pass of a comparison, so there is little warming up */
    bool enduring;   /* a long pass that looks for stalls, so every call is timed */
    bool trusting;   /* an earlier pass has made the costly checks */
    bool verbose;
} settings;

static inline const char *settings_device(const settings *with) {
    return with->on_gpu ? "cuda" : "cpu";
}

#endif
