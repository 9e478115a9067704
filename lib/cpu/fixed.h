/* Sizes that look like tuning but can change the last bits of a result, because they decide the
 * order of a sum or the choice of an algorithm. They are the same on every machine, and are never
 * derived from cache sizes or thread counts. Changing one changes results.
 *
 * A family that has many such numbers keeps them in a file of its own. docs/internals/tuning.md
 * lists those files. */
#ifndef OM_CPU_FIXED_H
#define OM_CPU_FIXED_H

enum {
    /* The gradient of an affine grid is summed in pieces of at least this many points. */
    OM_FIXED_GRID_PIECE_POINTS = 32768,
};

#endif
