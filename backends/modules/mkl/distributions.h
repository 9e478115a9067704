/* Each distribution, and every way in which VSL can draw from it. */
#ifndef MKL_DISTRIBUTIONS_H
#define MKL_DISTRIBUTIONS_H

#include <mkl_vsl.h>

#include "mkl/passes.h"

enum { MKL_BUFFERED = 16384, MKL_MAX_METHODS = 6 };

/* One thread's generator and scratch. */
typedef struct mkl_thread {
    _Alignas(64) double rates[MKL_BUFFERED];
    union {
        float floats[MKL_BUFFERED];
        int32_t integers[MKL_BUFFERED];
    };
    VSLStreamStatePtr stream;
} mkl_thread;

typedef union mkl_param {
    double real;
    int64_t integer;
} mkl_param;

/* Consecutive elements of the output. */
typedef struct mkl_piece {
    mkl_thread *thread;
    const mkl_passes *passes;
    int method; /* VSL's number for it */
    om_dtype dtype;
    void *out;
    int count;
    mkl_param params[2]; /* shared by the elements */
    const void *each[2]; /* for a method that is `by_element`: one parameter per element */
} mkl_piece;

typedef struct mkl_method {
    const char *name;
    int (*draw)(const mkl_piece *piece); /* returns a status of VSL */
    int number;
    bool direct;     /* needs no buffer if VSL yields the output's dtype */
    bool by_element; /* serves only rows of one draw */
} mkl_method;

typedef struct mkl_distribution {
    const char *params[2]; /* as the random_ operator names them */
    bool counts;           /* VSL yields int32 */
    bool integers;         /* the parameters and the draws are integers */
    mkl_method methods[MKL_MAX_METHODS];
} mkl_distribution;

enum {
    MKL_UNIFORM,
    MKL_NORMAL,
    MKL_GAMMA,
    MKL_EXPONENTIAL,
    MKL_POISSON,
    MKL_NEGATIVE_BINOMIAL,
    MKL_GENERALIZED,
    MKL_RANDINT,
    MKL_DISTRIBUTION_COUNT
};

extern const mkl_distribution mkl_distributions[MKL_DISTRIBUTION_COUNT];

/* The status of a method that does not serve these parameters. */
enum { MKL_UNSUITED = VSL_ERROR_BADARGS };

#endif
