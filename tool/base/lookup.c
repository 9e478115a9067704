#include "base/lookup.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/text.h"

enum { COMPARED_LETTERS = 64 };

static int least(int a, int b) {
    return a < b ? a : b;
}

/* The number of insertions, deletions, replacements and swaps of neighbours that turn a into b. */
static int edit_distance(const char *a, const char *b) {
    const int rows = (int)strnlen(a, COMPARED_LETTERS), columns = (int)strnlen(b, COMPARED_LETTERS);
    int cost[COMPARED_LETTERS + 1][COMPARED_LETTERS + 1] = {{0}};
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            const bool differ =
                tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            cost[i][j] =
                least(cost[i - 1][j - 1] + differ, least(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

lookup lookup_start(const char *typed) {
    return (lookup){.typed = typed, .distance = INT_MAX};
}

bool lookup_matches(lookup *search, const char *candidate) {
    if (text_same_name(search->typed, candidate))
        return true;
    const int distance = edit_distance(search->typed, candidate);
    if (distance < search->distance) {
        search->distance = distance;
        search->nearest = candidate;
    }
    const size_t used = strlen(search->valid), room = sizeof search->valid - used;
    search->overflowed |=
        (size_t)snprintf(search->valid + used, room, "%s%s", used ? ", " : "", candidate) >= room;
    return false;
}

void lookup_explain(const lookup *search, const char *kind, fault *why) {
    fault_set(why, "unknown %s '%.80s%s'", kind, search->typed,
              strlen(search->typed) > 80 ? "..." : "");
    if (!search->nearest)
        return;
    const bool close = search->distance <= 1 + (int)strlen(search->nearest) / 3;
    fault_set(why, close ? "%s; did you mean '%s'?" : "%s; the nearest is '%s'", why->text,
              search->nearest);
    if (!close && !search->overflowed)
        fault_set(why, "%s (valid: %s)", why->text, search->valid);
}
