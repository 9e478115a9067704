/* The numbers that can change the last bit of a float sum, because they decide the order of the
 * additions. They are the same on every machine. All other numbers in this folder affect only
 * speed. */
#ifndef OM_SCAN_FIXED_H
#define OM_SCAN_FIXED_H

/* Which floats are summed in groups; see kernels/along_floats.c. */
enum {
    SCAN_GROUP = 1024,        /* elements per group */
    SCAN_MAX_INTERLEAVED = 4, /* the most channels for a kernel along the axis */
};

/* A group is added in order if its terms and the sum before it differ by more than this factor. */
#define SCAN_MAX_RATIO 0x1p30

/* When lines are bundled, and so added in order; see plan.c. */
enum {
    SCAN_MIN_BUNDLED_SUMS = 16, /* lines times channels */
    SCAN_MIN_BUNDLED_ELEMENTS = 256,
    SCAN_CLOSE_BYTES = 32,      /* lines that are closer than this share their cache lines */
    SCAN_FEW = 8,               /* fewer rows or channels do not fill an octet */
    SCAN_MIN_DIRECT_LINE = 24,  /* a line with fewer elements is not worth a kernel's set-up */
    SCAN_MIN_STAGED_LINE = 256, /* the same, if the line would be staged */
};

#endif
