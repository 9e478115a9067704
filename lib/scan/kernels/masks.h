/* Masks that make window.h a segmented scan, so that many short lines that lie end to end can be
 * scanned as one run. See along.h for the terms.
 *
 * Let p be an element's position in its line. A level that adds the value d elements back is
 * masked out where p < d, since that value belongs to the previous line. For lines of 5:
 *
 *     p        0  1  2  3  4  0  1  2  3  4  0  1 ...
 *     BACK_1   .  1  1  1  1  .  1  1  1  1  .  1
 *     BACK_2   .  .  1  1  1  .  .  1  1  1  .  .
 *     BACK_4   .  .  .  .  1  .  .  .  .  1  .  .
 *     BACK_8   .  .  .  .  .  .  .  .  .  .  .  .
 *
 * These rows are tabulated once per call. An octet whose first element is at position p loads
 * its masks from column p on. */
#ifndef OM_SCAN_KERNELS_MASKS_H
#define OM_SCAN_KERNELS_MASKS_H

#include "scan/kernels/along.h"
#include "scan/kernels/exactness.h"

/* Level k of the scan adds the value 1 << k elements back. */
enum { BACK_1, BACK_2, BACK_4, BACK_8, LEVELS };

enum { MASKED_LINE = 64 }; /* the longest line in the table; see mask_position for longer ones */

/* The table holds one line, and one step more, as a step may start at the line's last element. A
 * backward scan fills and reads it from its end, so that it matches the order of the lanes. */
enum { MASK_LENGTH = MASKED_LINE + SCAN_STEP };
typedef struct masks {
    _Alignas(VEC_BYTES) int64_t in_line[LEVELS][MASK_LENGTH]; /* all ones where p >= 1 << level */
    double factors[BACK_8][MASK_LENGTH]; /* the same as 1.0 and 0.0, if masks_by_factors */
} masks;

/* The position in its line of a step's first element. */
typedef struct cursor {
    int64_t position, line_size;
    int64_t step; /* SCAN_STEP % line_size: how far one step moves `position` */
} cursor;

/* distance % line_size, mostly without a division. */
INLINE int wrap(int distance, int64_t line_size) {
    return line_size > distance ? distance : distance % (int)line_size;
}

/* A fused multiply-add by 0 or 1 masks and adds in one instruction. But 0 * infinity is NaN, so
 * only the dtypes whose terms exactness.h tests for being finite may use it. */
INLINE bool masks_by_factors(kernel_spec spec) {
    return needs_magnitudes(spec.in) && VEC_BYTES > 16;
}

INLINE void make_masks(masks *m, int64_t line_length, kernel_spec spec) {
    const int line_size = (int)om_min(line_length, MASKED_LINE);
    /* Lane by lane, the positions of one register's elements. They advance modulo line_size. */
    vi64 position;
    for (int lane = 0, next = 0; lane < LANES64; lane++, next = next + 1 < line_size ? next + 1 : 0)
        position[spec.backward ? LANES64 - 1 - lane : lane] = next;
    const int stride = wrap(LANES64, line_size);
    for (int done = 0; done < line_size + SCAN_STEP; done += LANES64) {
        const int index = spec.backward ? MASK_LENGTH - LANES64 - done : done;
        UNROLL
        for (int level = 0; level < LEVELS; level++) {
            const vi64 in_line = position >= 1 << level;
            vec_store(&m->in_line[level][index], (vu8)in_line);
            if (masks_by_factors(spec) && level < BACK_8)
                vec_store(&m->factors[level][index], (vu8)(in_line & (vi64)VEC_SPLAT(vf64, 1.0)));
        }
        position += stride;
        position -= (position >= line_size) & line_size;
    }
}

/* The first step starts `padding` elements before the first line. */
INLINE cursor first_cursor(int64_t line_size, int padding) {
    cursor c = {-padding, line_size, wrap(SCAN_STEP, line_size)};
    while (c.position < 0)
        c.position += line_size;
    return c;
}

/* `distance` is at most line_size. */
INLINE void advance(cursor *c, int64_t distance) {
    const int64_t position = c->position + distance;
    c->position = position < c->line_size ? position : position - c->line_size;
}

/* No level reaches back more than 8, so a step needs masks only if it holds one of the first 8
 * elements of a line: of its own, or of the next. */
INLINE bool needs_masks(const cursor *c) {
    return (c->position < OCTET) | (c->position > c->line_size - SCAN_STEP);
}

/* The table's column for a step. Up to a line_size of MASKED_LINE, it is the step's position. Near
 * its two ends, a longer line has the same masks as the table's line, and in between they are all
 * ones. So the column depends on where the step starts:
 *
 *     in the line's first 8 elements    its position
 *     in the line's last 56 elements    MASKED_LINE - (line_size - position)
 *     anywhere else                     8, where the masks of a whole step are all ones
 */
INLINE int mask_position(const cursor *c) {
    const int64_t beyond_pattern = om_max(c->line_size - MASKED_LINE, 0);
    return (int)om_max(c->position - beyond_pattern, om_min(c->position, OCTET));
}

/* Where one octet finds its masks. */
typedef struct mask_ref {
    const masks *masks; /* null if the octet needs none */
    int position;       /* the table's column for its first element */
} mask_ref;

/* The lowest of the octet's eight entries in a row of the table. */
INLINE int mask_index(mask_ref m, kernel_spec spec) {
    return spec.backward ? MASK_LENGTH - OCTET - m.position : m.position;
}

/* Zeroes the lanes whose elements are fewer than 1 << level places into their line. */
INLINE octet masked(octet x, int level, mask_ref m, kernel_spec spec) {
    if (!m.masks)
        return x;
    return octet_and(x, octet_load(&m.masks->in_line[level][mask_index(m, spec)], OM_UINT64));
}

#endif
