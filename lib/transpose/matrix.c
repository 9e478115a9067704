#include "transpose/matrix.h"

#include <string.h>

#include "core/arith.h"
#include "core/assert.h"
#include "cpu/tuning.h"

enum {
    MAX_FOLDED_BYTES = 4096, /* a longer row that does not move remains an axis */
    /* Sides this long gain little from another axis. The output's limit is higher, because partial
     * cache lines at the ends of its rows cost more. */
    LONG_X_BYTES = 2048,
    LONG_Y_BYTES = 8192,
    MAX_L1_SETS = 256,
};

static void take_axis(om_axis_group *to, om_axis_group *from, int index) {
    to->axes[to->count++] = from->axes[index];
    to->length *= from->axes[index].length;
    from->length /= from->axes[index].length;
    for (from->count--; index < from->count; index++)
        from->axes[index] = from->axes[index + 1];
}

static void start_matrix(om_matrix *m, const om_copy_layout *layout) {
    m->size = om_element_size(layout->dtype);
    m->x.count = m->y.count = m->loops.count = 0;
    m->x.length = m->y.length = m->loops.length = 1;
    for (int k = 0; k < layout->rank; k++) {
        const om_copy_axis axis = layout->axes[k];
        if (k == 0 && axis.in == m->size && axis.out == m->size &&
            axis.length * m->size <= MAX_FOLDED_BYTES) {
            m->size *= axis.length;
        } else {
            m->loops.axes[m->loops.count++] = axis;
            m->loops.length *= axis.length;
        }
    }
}

/* The loop that continues a side in memory. -1 if there is none, or the side has `enough` bytes. */
static int continuation(const om_matrix *m, const om_axis_group *side, int64_t enough) {
    if (side->count == 0 || side->length > OM_MAX_PERIOD || side->length * m->size >= enough)
        return -1;
    const om_copy_axis last = side->axes[side->count - 1];
    for (int k = 0; k < m->loops.count; k++)
        if (side == &m->x ? m->loops.axes[k].in == last.length * last.in
                          : m->loops.axes[k].out == last.length * last.out)
            return k;
    return -1;
}

/* The axis with the smallest input stride. A stride of 0 wraps round, and counts as the largest. */
static int nearest_in_input(const om_axis_group *group) {
    int nearest = 0;
    for (int k = 1; k < group->count; k++)
        if ((uint64_t)om_abs(group->axes[k].in) - 1 < (uint64_t)om_abs(group->axes[nearest].in) - 1)
            nearest = k;
    return nearest;
}

void om_find_matrix(om_matrix *m, const om_copy_layout *layout, int64_t first_bytes) {
    start_matrix(m, layout);
    for (int k = m->loops.count ? 0 : -1; k >= 0; k = continuation(m, &m->y, first_bytes))
        take_axis(&m->y, &m->loops, k);
    if (m->loops.count > 0)
        take_axis(&m->x, &m->loops, nearest_in_input(&m->loops));
    for (;;) {
        const int for_x = continuation(m, &m->x, LONG_X_BYTES);
        const int for_y = continuation(m, &m->y, first_bytes ? first_bytes : LONG_Y_BYTES);
        if (for_x >= 0 && (for_y < 0 || m->x.length < m->y.length))
            take_axis(&m->x, &m->loops, for_x);
        else if (for_y >= 0)
            take_axis(&m->y, &m->loops, for_y);
        else
            return;
    }
}

void om_shorten_side(om_matrix *m, om_axis_group *side) {
    while (side->count > 1)
        take_axis(&m->loops, side, 1);
}

int om_crowding(const om_axis_group *side, bool is_x, int64_t count) {
    const int last_set = om_get_tuning()->l1_sets - 1;
    OM_ASSERT(last_set < MAX_L1_SETS);
    uint16_t in_set[MAX_L1_SETS];
    memset(in_set, 0, (size_t)(last_set + 1) * sizeof *in_set);
    int most = 0;
    for (int64_t row = 0; row < om_min(count, side->length); row++) {
        int64_t offset = 0, rest = row;
        for (int k = 0; rest > 0; rest /= side->axes[k++].length)
            offset += rest % side->axes[k].length * (is_x ? side->axes[k].out : side->axes[k].in);
        most = (int)om_max(most, ++in_set[om_abs(offset) / OM_CACHE_LINE & last_set]);
    }
    return most;
}

bool om_rows_align_alike(const om_matrix *m, bool is_output, int64_t bytes) {
    const om_axis_group *side = is_output ? &m->x : &m->y;
    int64_t strides = 0;
    for (int k = 0; k < side->count; k++)
        strides |= is_output ? side->axes[k].out : side->axes[k].in;
    for (int k = 0; k < m->loops.count; k++)
        strides |= is_output ? m->loops.axes[k].out : m->loops.axes[k].in;
    return strides % bytes == 0;
}
