/* Chooses the method for categorical draws, and shares them among the threads. */
#include "random/categorical/draw.h"

#include "core/arith.h"
#include "core/method.h"
#include "core/scratch.h"
#include "core/status.h"
#include "cpu/tuning.h"
#include "random/categorical/invert.h"

/* Returns the bytes of scratch per thread. */
static int64_t lay_out_scratch(draw_job *work) {
    const om_weights *weights = work->weights;
    work->length =
        work->how == BY_GROUPS || work->how == BY_TREE ? weights->group : weights->classes;
    work->guide_bits = work->how == BY_GUIDE ? om_guide_bits(work->length, weights->draws) : 0;
    work->padded =
        work->length * (work->how == BY_BISECTION ? om_rows_together(weights) : 1) + OM_PARAM_PAD;
    const int64_t logs = work->how == BY_TREE ? weights->classes : work->padded;
    work->doubles = om_round_up(1 + work->groups + work->padded + logs * work->wants_logs,
                                OM_CACHE_LINE / sizeof(double));
    const int64_t cells = work->how == BY_TREE ? om_tree_keys(weights->classes)
                                               : ((int64_t)1 << work->guide_bits) + OM_GUIDE_SLACK;
    return work->doubles * (int64_t)sizeof(double) + cells * (int64_t)sizeof(int32_t);
}

static draw_method choose_method(const om_weights *weights) {
    enum {
        CLASSES_PER_SEARCH = 256, /* one search of the groups costs as much as this many keys */
        DRAWS_WORTH_TREE = 12,    /* in a row that is short enough to be tabulated with others */
        MAX_BISECTED_DRAWS = 1 << 20, /* search_rows counts in an int */
    };
    const int64_t classes = weights->classes;
    if (classes > OM_MAX_TABULATED || om_method_forced("groups"))
        return BY_GROUPS;
    if (om_method_forced("guide"))
        return BY_GUIDE;
    if (om_method_forced("tree"))
        return BY_TREE;
    if (om_method_forced("bisection") && weights->draws <= MAX_BISECTED_DRAWS)
        return BY_BISECTION;
    if (weights->draws <= classes / CLASSES_PER_SEARCH)
        return BY_GROUPS;
    if (om_rows_together(weights) > 1 && weights->draws < DRAWS_WORTH_TREE)
        return BY_BISECTION;
    /* The draws from which a guide repays building it. That is fewer per class once the tree has
     * outgrown L1. */
    const int64_t least_guided = 512 + classes + om_min(6 * classes, 2048);
    return weights->draws < least_guided ? BY_TREE : BY_GUIDE;
}

static om_status run(draw_job *work) {
    static const struct {
        const char *name;
        int64_t per_draw, per_class; /* costs, in the units of OM_GRAIN_RANDOM_ELEMENTS */
    } methods[] = {[BY_GROUPS] = {.name = "groups", .per_draw = 64, .per_class = 1},
                   [BY_BISECTION] = {.name = "bisection", .per_draw = 8, .per_class = 3},
                   [BY_TREE] = {.name = "tree", .per_draw = 3, .per_class = 2},
                   [BY_GUIDE] = {.name = "guide", .per_draw = 2, .per_class = 8}};
    const om_weights *weights = work->weights;
    work->groups = om_ceil_div(weights->classes, weights->group);
    work->how = choose_method(weights);
    OM_TRY(om_use_method(methods[work->how].name));
    /* Each range of items tabulates its first row again. So an item is a whole row, unless a
     * part of the row's draws costs at least twice as much as that. */
    const int64_t draw_cost = methods[work->how].per_draw;
    const int64_t row_cost = weights->classes * methods[work->how].per_class;
    work->item = om_min(weights->draws, om_round_up(2 * row_cost / draw_cost + 1, OM_BATCH));
    const int64_t item_cost = work->item * draw_cost + row_cost;
    if (!om_parallel_for_with_scratch(om_ceil_div(weights->rows * weights->draws, work->item),
                                      om_grain(OM_GRAIN_RANDOM_ELEMENTS) / item_cost,
                                      lay_out_scratch(work), om_draw_items, work))
        return OM_FAIL(OM_ERROR_MEMORY, "no memory for a table of weights");
    return OM_OK;
}

om_status om_draw_classes(om_philox philox, const om_weights *weights, const om_tensor *out,
                          const om_tensor *log_probs) {
    draw_job work;
    work.philox = philox;
    work.weights = weights;
    work.wants_logs = log_probs;
    om_operand_init(&work.out, weights->operand.kernels, out);
    if (log_probs)
        om_operand_init(&work.log_probs, weights->operand.kernels, log_probs);
    return run(&work);
}
