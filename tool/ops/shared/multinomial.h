/* What sample_multinomial and its backward pass share: the parameters, and the probabilities. */
#ifndef TOOL_OPS_SHARED_MULTINOMIAL_H
#define TOOL_OPS_SHARED_MULTINOMIAL_H

#include "model/case.h"

#define MULTINOMIAL_PARAMS                                                                        \
    {"dtype", PARAM_DTYPE, "int32",                                                               \
     NAMES("uint8", "int32", "int64", "float16", "float32", "float64"),                           \
     .meaning = "The type of the draws"},                                                         \
        {"probs", PARAM_SHAPE, "32x32",                                                           \
         .meaning = "The shape of `probs`, whose last axis has the classes"},                     \
        {"probs_dtype",                                                                           \
         PARAM_DTYPE,                                                                             \
         NULL,                                                                                    \
         NAMES("float32", "float64"),                                                             \
         .optional = true,                                                                        \
         .meaning =                                                                               \
             "The type of `probs`; by default, float64 if the draws are, and otherwise float32"}, \
        {"shape", PARAM_SHAPE, .meaning = "The shape of one row's draws"}, {                      \
        "get_prob", PARAM_BOOL, "false", .keyword = true,                                         \
                                         .meaning = "The forward pass also gives `log_probs`"     \
    }

typedef struct multinomial_shapes {
    int64_t probs[OM_MAX_RANK], drawn[2 * OM_MAX_RANK], classes;
    int probs_rank, drawn_rank;
    om_dtype probs_dtype;
} multinomial_shapes;

/* Checks the parameters too. */
bool multinomial_read_shapes(bench_case *c, multinomial_shapes *of, fault *why);
bool multinomial_add_probs(bench_case *c, const multinomial_shapes *of, fault *why);
/* Each row sums to 1. */
void multinomial_fill_probs(const case_tensor *probs, int64_t first, int64_t count, uint64_t seed);
json_t *multinomial_opperf_inputs(const bench_case *c);

static inline int64_t classes_of(const case_tensor *probs) {
    return probs->group;
}

static inline int64_t rows_of(const case_tensor *probs) {
    return probs->span / classes_of(probs);
}

/* Whether a class has probability 0. That is the same for every seed, so that earlier draws stay
 * possible when the probabilities change. */
static inline bool is_impossible(int64_t row, int64_t label, int64_t classes) {
    return classes > 2 && (row + label) % 8 == 0;
}

#endif
