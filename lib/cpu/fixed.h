/* Sizes that look like tuning but can change the last bits of a result, because they decide the
 * order of a sum or the choice of an algorithm. They are the same on every machine, and are never
 * derived from cache sizes or thread counts. Changing one changes results.
 *
 * The FFT's cost model is also such a set of numbers. It lives with the FFT. */
#ifndef OM_CPU_FIXED_H
#define OM_CPU_FIXED_H

enum {
    /* A few long lines are cut into segments of this many elements, which are summed separately.
     * A segment is small enough to be read a second time from the cache. */
    OM_FIXED_SCAN_SEGMENT_ELEMENTS = 32768,
    /* The gradient of an affine grid is summed in pieces of at least this many points. */
    OM_FIXED_GRID_PIECE_POINTS = 32768,
};

#endif
