/* Finds a name that a user typed among the valid ones, or says which valid one is nearest:
 *
 *     lookup search = lookup_start(typed);
 *     for (...) if (lookup_matches(&search, candidate)) return ...;
 *     return lookup_refuse(&search, "suite", why);
 */
#ifndef TOOL_LOOKUP_H
#define TOOL_LOOKUP_H

#include "base/fault.h"

typedef struct lookup {
    const char *typed, *nearest;
    int distance;
    char valid[240]; /* a list of the candidates; not shown if it overflowed */
    bool overflowed;
} lookup;

lookup lookup_start(const char *typed);
bool lookup_matches(lookup *search, const char *candidate);
void lookup_explain(const lookup *search, const char *kind, fault *why);

static inline bool lookup_refuse(const lookup *search, const char *kind, fault *why) {
    lookup_explain(search, kind, why);
    return false;
}

#endif
