#include "transpose/pattern.h"

#include "core/arith.h"

enum { LEAST_BYTES = 256, USUAL_BYTES = 512, MAX_BYTES = 1024, NO_BYTE = 0x80 };

/* How many periods make one repeat: enough to outweigh the loop around them and to fill whole
 * vectors, if that many are available. */
static int64_t count_periods(int64_t period_bytes, int64_t available, int vector_bytes) {
    const int64_t most = om_min(available, om_max(USUAL_BYTES / period_bytes, 1));
    int64_t periods = om_min(om_ceil_div(LEAST_BYTES, period_bytes), most);
    while (periods < most && periods * period_bytes % vector_bytes)
        periods++;
    /* Evens out the repeats, so that the last one overlaps its neighbour only a little. */
    return om_ceil_div(available, om_ceil_div(available, periods));
}

/* Lists where each byte of the output comes from. */
static void list_sources(int64_t *sources, int64_t bytes, const om_matrix *m) {
    for (int64_t byte = 0; byte < m->size; byte++)
        sources[byte] = byte;
    int64_t listed = m->size;
    for (int k = 0; k < m->y.count; k++) {
        const int64_t period = listed;
        listed = om_min(listed * m->y.axes[k].length, bytes);
        for (int64_t byte = period; byte < listed; byte++)
            sources[byte] = sources[byte - period] + m->y.axes[k].in;
    }
}

/* Adds windows, lowest first, until one vector is covered. None starts above `last_start`. */
static bool cover_vector(om_pattern *pattern, int *used, int allowed, const int64_t *sources,
                         int vector_bytes, int64_t last_start) {
    for (int64_t covered = INT64_MIN;;) {
        int64_t lowest = INT64_MAX;
        for (int byte = 0; byte < vector_bytes; byte++)
            if (sources[byte] >= covered)
                lowest = om_min(lowest, sources[byte]);
        if (lowest == INT64_MAX)
            return true;
        if (*used == allowed)
            return false;
        const int64_t start = om_min(lowest, last_start);
        covered = start + OM_WINDOW_BYTES;
        uint8_t *picks = pattern->picks + *used * vector_bytes;
        for (int byte = 0; byte < vector_bytes; byte++)
            picks[byte] = sources[byte] >= lowest && sources[byte] < covered
                              ? (uint8_t)(sources[byte] - start)
                              : NO_BYTE;
        pattern->starts[(*used)++] = start;
    }
}

bool om_find_pattern(om_pattern *pattern, const om_matrix *m, int vector_bytes, int budget) {
    const om_copy_axis outer = m->y.axes[m->y.count - 1];
    const int64_t period = m->y.length / outer.length;
    const int64_t periods = count_periods(period * m->size, outer.length, vector_bytes);
    const int64_t bytes = periods * period * m->size;
    if (bytes < vector_bytes || bytes > MAX_BYTES)
        return false;
    int64_t sources[MAX_BYTES] = {0}, low = 0, high = 0;
    list_sources(sources, bytes, m);
    for (int64_t byte = 0; byte < bytes; byte++) {
        low = om_min(low, sources[byte]);
        high = om_max(high, sources[byte] + 1);
    }
    if (high - low < OM_WINDOW_BYTES)
        return false;

    pattern->period = period;
    pattern->period_stride = outer.in;
    pattern->periods = periods;
    const int allowed = (int)om_min(OM_MAX_WINDOWS, budget * bytes / OM_CACHE_LINE);
    int used = 0;
    for (int64_t at = 0; at < bytes; at += vector_bytes) {
        if (!cover_vector(pattern, &used, allowed, sources + om_min(at, bytes - vector_bytes),
                          vector_bytes, high - OM_WINDOW_BYTES))
            return false;
        pattern->ends[at / vector_bytes] = used;
    }
    return true;
}
