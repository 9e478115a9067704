/* Each distribution, and every way in which VSL can draw from it. */
#ifndef MKL_LAWS_H
#define MKL_LAWS_H

#include <mkl_vsl.h>

#include "mkl/passes.h"

enum { MKL_BUFFERED = 16384, MKL_MOST_METHODS = 6 };

/* One thread's generator and scratch. */
typedef struct mkl_lane {
    _Alignas(64) double rates[MKL_BUFFERED];
    union {
        float floats[MKL_BUFFERED];
        int32_t integers[MKL_BUFFERED];
    };
    VSLStreamStatePtr stream;
} mkl_lane;

typedef union mkl_param {
    double real;
    int64_t integer;
} mkl_param;

/* Consecutive elements of the output. */
typedef struct mkl_piece {
    mkl_lane *lane;
    const mkl_passes *passes;
    int method; /* VSL's number for it */
    om_dtype dtype;
    void *out;
    int count;
    mkl_param params[2]; /* that the elements share, */
    const void *each[2]; /* or, for a method `by_element`, the arrays of their own */
} mkl_piece;

typedef struct mkl_method {
    const char *name;
    int (*draw)(const mkl_piece *piece); /* returns a status of VSL */
    int number;
    bool direct;     /* needs no buffer if VSL yields the output's dtype */
    bool by_element; /* serves only rows of one draw */
} mkl_method;

typedef struct mkl_law {
    const char *params[2]; /* as the random_ operator names them */
    bool counts, integers; /* VSL yields int32; the parameters are integers too */
    mkl_method methods[MKL_MOST_METHODS];
} mkl_law;

enum {
    MKL_UNIFORM,
    MKL_NORMAL,
    MKL_GAMMA,
    MKL_EXPONENTIAL,
    MKL_POISSON,
    MKL_NEGATIVE_BINOMIAL,
    MKL_GENERALIZED,
    MKL_RANDINT,
    MKL_LAW_COUNT
};

extern const mkl_law mkl_laws[MKL_LAW_COUNT];

/* The status of a method that does not serve these parameters. */
enum { MKL_UNSUITED = VSL_ERROR_BADARGS };

#endif
