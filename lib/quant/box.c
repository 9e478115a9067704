#include "quant/box.h"

#include <math.h>
#include <stdatomic.h>

#include "core/arith.h"
#include "core/parallel.h"
#include "core/status.h"
#include "cpu/tuning.h"
#include "transpose/staging.h"

enum {
    STAGED_WEIGHT = 2, /* a copy suffers less from short runs than the kernel does */
    MIN_PLANE = 1024,  /* elements that are worth a call of the kernel */
};

typedef struct boxing {
    const quant_plan *plan;
    quant_loop loop; /* with its axes in the order that the scratch and the kernel use */
    bool staged[QUANT_OPERANDS];
    bool compacted[QUANT_OPERANDS];       /* see needs_compacting */
    int64_t capacity, sides[OM_MAX_RANK]; /* a box's most elements, and its shape */
    atomic_bool out_of_memory;
} boxing;

/* Lists the axes by operand k's rising stride. Subtracting 1 as unsigned puts those with a
 * stride of 0, along which it is broadcast, last. */
static void sort_axes(const quant_loop *loop, int k, int *order) {
    for (int axis = 0; axis < loop->rank; axis++) {
        const uint64_t rank = (uint64_t)om_abs(loop->axes[axis].stride[k]) - 1;
        int slot = axis;
        for (; slot > 0 && (uint64_t)om_abs(loop->axes[order[slot - 1]].stride[k]) - 1 > rank;
             slot--)
            order[slot] = order[slot - 1];
        order[slot] = axis;
    }
}

/* For how many elements operand k is contiguous when the axes are taken in this order. */
static int64_t run_of(const quant_loop *loop, int k, const int *order) {
    int64_t run = 1;
    for (int at = 0; at < loop->rank && loop->axes[order[at]].stride[k] == run * loop->size[k];
         at++)
        run *= loop->axes[order[at]].length;
    return loop->size[k] ? run : loop->elements;
}

/* The cost per element of giving the kernel rows of `row` elements, in bytes that are copied. Each
 * operand with a shorter run is staged. */
static double cost_of(const quant_loop *loop, const int64_t *runs, int64_t row) {
    double cost = (double)QUANT_ROW_COST / (double)row;
    for (int k = 0; k < QUANT_OPERANDS; k++)
        cost += runs[k] < row ? (double)loop->size[k] : 0;
    return cost;
}

/* Tries each operand's order of the axes, and in it each operand's run as the kernel's row. Returns
 * the bytes per element that the cheapest of those stages. */
static int64_t choose_order(boxing *work) {
    const quant_loop *loop = work->plan->loop;
    double cheapest = INFINITY;
    for (int leader = 0; leader < QUANT_OPERANDS && loop->size[leader]; leader++) {
        int order[OM_MAX_RANK];
        sort_axes(loop, leader, order);
        int64_t runs[QUANT_OPERANDS];
        for (int k = 0; k < QUANT_OPERANDS; k++)
            runs[k] = run_of(loop, k, order);
        for (int kept = 0; kept <= QUANT_OPERANDS; kept++) {
            const int64_t row = kept < QUANT_OPERANDS ? runs[kept] : loop->elements;
            const double cost = cost_of(loop, runs, row);
            if (row < om_min(quant_min_row(loop), loop->elements) || cost >= cheapest)
                continue;
            cheapest = cost;
            for (int axis = 0; axis < loop->rank; axis++)
                work->loop.axes[axis] = loop->axes[order[axis]];
            for (int k = 0; k < QUANT_OPERANDS; k++)
                work->staged[k] = runs[k] < row;
        }
    }
    int64_t bytes = 0;
    for (int k = 0; k < QUANT_OPERANDS; k++)
        bytes += work->staged[k] ? loop->size[k] : 0;
    return bytes;
}

/* An input whose short runs have gaps between them, and are also transposed, would be copied one
 * element at a time. Closing the gaps first takes two copies, but both use vectors. */
static bool needs_compacting(const quant_loop *loop, int k) {
    enum { LONGEST_RUN = 8, WIDEST_PITCH = 32 }; /* bytes */
    int order[OM_MAX_RANK] = {0};
    sort_axes(loop, k, order);
    const bool transposed = order[0] != 0 && loop->axes[order[0]].length > 1;
    int64_t run = loop->size[k];
    for (int at = 0; transposed && at < loop->rank && run <= LONGEST_RUN; at++) {
        const int64_t stride = om_abs(loop->axes[order[at]].stride[k]);
        if (stride != run)
            return stride > run && stride <= WIDEST_PITCH;
        run *= loop->axes[order[at]].length;
    }
    return false;
}

/* Cuts a long axis into nearly equal parts of at most `side`. They are an odd number of cache
 * lines, or the scratch's rows would crowd into a few cache sets. */
static int64_t even_side(int64_t length, int64_t side) {
    if (side >= length || side < 8 * OM_CACHE_LINE)
        return side;
    const int64_t parts = om_ceil_div(length, side - OM_CACHE_LINE);
    return om_round_up(om_ceil_div(length, parts), OM_CACHE_LINE) | OM_CACHE_LINE;
}

/* Shapes the box. It repeatedly doubles the side that lengthens the shortest contiguous run of
 * any operand, until the box would outgrow the scratch. */
static void choose_sides(boxing *work) {
    const quant_loop *loop = &work->loop;
    int orders[QUANT_OPERANDS][OM_MAX_RANK];
    for (int k = 0; k < QUANT_OPERANDS; k++)
        sort_axes(loop, k, orders[k]);
    for (int axis = 0; axis < OM_MAX_RANK; axis++)
        work->sides[axis] = 1;
    for (int64_t elements = 1; elements < loop->elements;) {
        int64_t shortest = INT64_MAX;
        int grown = 0;
        for (int k = 0; k < QUANT_OPERANDS; k++) {
            int64_t run = loop->size[k] * (work->staged[k] ? STAGED_WEIGHT : 1);
            for (const int *axis = orders[k]; axis < orders[k] + loop->rank; axis++) {
                run *= work->sides[*axis];
                if (work->sides[*axis] == loop->axes[*axis].length)
                    continue;
                if (loop->axes[*axis].stride[k] && run < shortest)
                    shortest = run, grown = *axis;
                break;
            }
        }
        const int64_t side = om_min(2 * work->sides[grown], loop->axes[grown].length);
        elements = elements / work->sides[grown] * side;
        if (elements > work->capacity)
            break;
        work->sides[grown] = side;
    }
    for (int axis = 0; axis < loop->rank; axis++)
        work->sides[axis] = even_side(loop->axes[axis].length, work->sides[axis]);
}

/* Operand k of a box as a tensor of unsigned integers, with the outermost axis first. */
static void view_of(const quant_loop *box, int k, om_tensor *view) {
    static const om_dtype of_size[] = {OM_UINT8, OM_UINT16, OM_UINT32, OM_UINT64};
    const int twos = __builtin_ctzll(box->size[k]);
    view->data = box->data[k];
    view->dtype = of_size[twos];
    view->device = (om_device){OM_DEVICE_CPU, 0};
    view->rank = box->rank;
    for (int axis = 0; axis < box->rank; axis++) {
        view->shape[box->rank - 1 - axis] = box->axes[axis].length;
        view->strides[box->rank - 1 - axis] = box->axes[axis].stride[k] >> twos;
    }
}

static om_status copy_operand(const quant_loop *to, const quant_loop *from, int k) {
    om_tensor target, source;
    view_of(to, k, &target);
    view_of(from, k, &source);
    return om_copy_tensor(&target, &source);
}

/* Runs the kernel on each matrix of a box in which every operand is contiguous along axis 0. If
 * the matrices would be small, a longer axis becomes the rows. */
static void run_planes(const quant_plan *plan, quant_loop box) {
    om_quant_loop_simplify(&box);
    quant_axis *const rows = &box.axes[1];
    for (int axis = 2; axis < box.rank && box.axes[0].length * rows->length < MIN_PLANE; axis++) {
        const quant_axis other = box.axes[axis];
        if (other.length > rows->length)
            box.axes[axis] = *rows, *rows = other;
    }
    quant_block block = {.rows = rows->length, .columns = box.axes[0].length};
    if (plan->streamed && block.columns * box.size[QUANT_OUT] >= QUANT_LONG_ROW)
        block.store = QUANT_STORE_STREAMED;
    for (int k = 0; k < QUANT_OPERANDS; k++) {
        block.data[k] = box.data[k];
        block.pitch[k] = rows->stride[k];
    }
    int64_t index[OM_MAX_RANK] = {0};
    for (int axis = 0; axis < box.rank;) {
        plan->kernel(plan->parameters, &block);
        for (axis = 2; axis < box.rank; axis++) {
            const bool wraps = ++index[axis] == box.axes[axis].length;
            for (int k = 0; k < QUANT_OPERANDS; k++)
                block.data[k] += (wraps ? 1 - index[axis] : 1) * box.axes[axis].stride[k];
            if (!wraps)
                break;
            index[axis] = 0;
        }
    }
}

static void find_box(const boxing *work, int64_t number, quant_loop *box) {
    *box = work->loop;
    for (int axis = 0; axis < box->rank; axis++) {
        quant_axis *along = &box->axes[axis];
        const int64_t count = om_ceil_div(along->length, work->sides[axis]);
        const int64_t first = number % count * work->sides[axis];
        number /= count;
        along->length = om_min(work->sides[axis], along->length - first);
        for (int k = 0; k < QUANT_OPERANDS; k++)
            box->data[k] += first * along->stride[k];
    }
}

/* Describes operand k as contiguous at `data`, with the axes in `order`, or in the box's own if
 * that is null. */
static void lay_out(quant_loop *box, int k, char *data, const int *order) {
    box->data[k] = data;
    int64_t stride = box->size[k];
    for (int at = 0; at < box->rank; at++) {
        quant_axis *axis = &box->axes[order ? order[at] : at];
        axis->stride[k] = stride;
        stride *= axis->length;
    }
}

static om_status stage_input(const boxing *work, const quant_loop *dense, const quant_loop *box,
                             int k, char *spare) {
    if (!work->compacted[k])
        return copy_operand(dense, box, k);
    int order[OM_MAX_RANK];
    sort_axes(box, k, order);
    quant_loop compact = *box;
    lay_out(&compact, k, spare, order);
    OM_TRY(copy_operand(&compact, box, k));
    return copy_operand(dense, &compact, k);
}

static bool same_elements(const quant_loop *box, const quant_loop *other, int k) {
    bool same = box->data[k] == other->data[k];
    for (int axis = 0; same && axis < box->rank; axis++)
        same = box->axes[axis].length == other->axes[axis].length;
    return same;
}

static om_status run_range(const boxing *work, int64_t begin, int64_t end) {
    _Alignas(OM_CACHE_LINE) char scratch[QUANT_SCRATCH_BYTES + QUANT_OPERANDS * OM_CACHE_LINE];
    quant_loop boxes[2];
    for (int64_t number = begin; number < end; number++) {
        quant_loop *box = &boxes[number % 2], *before = &boxes[1 - number % 2];
        find_box(work, number, box);
        quant_loop dense = *box;
        char *spare = scratch;
        for (int k = 0; k < QUANT_OPERANDS; k++) {
            if (work->staged[k]) {
                lay_out(&dense, k, spare, NULL);
                spare += om_round_up(work->capacity * box->size[k], OM_CACHE_LINE);
            }
        }
        /* A broadcast input is not copied again if the previous box had the same elements of it. */
        for (int k = QUANT_A; k < QUANT_OPERANDS; k++)
            if (work->staged[k] && (number == begin || !same_elements(box, before, k)))
                OM_TRY(stage_input(work, &dense, box, k, spare));
        run_planes(work->plan, dense);
        if (work->staged[QUANT_OUT])
            OM_TRY(copy_operand(box, &dense, QUANT_OUT));
    }
    return OM_OK;
}

static void run_boxes(void *context, int64_t begin, int64_t end) {
    boxing *work = context;
    if (run_range(work, begin, end) != OM_OK)
        work->out_of_memory = true;
    if (work->plan->streamed)
        work->plan->moves->fence();
}

om_status om_quant_run_boxes(const quant_plan *given) {
    quant_plan plan = *given;
    boxing work = {.plan = &plan, .loop = *plan.loop};
    const int64_t staged_bytes = choose_order(&work);
    plan.streamed &= !work.staged[QUANT_OUT];
    int64_t spare_bytes = 0;
    for (int k = QUANT_A; k < QUANT_OPERANDS; k++) {
        work.compacted[k] = work.staged[k] && needs_compacting(&work.loop, k);
        spare_bytes = om_max(spare_bytes, work.compacted[k] ? work.loop.size[k] : 0);
    }
    work.capacity = QUANT_SCRATCH_BYTES / om_max(staged_bytes + spare_bytes, 1);
    choose_sides(&work);
    int64_t boxes = 1;
    for (int axis = 0; axis < work.loop.rank; axis++)
        boxes *= om_ceil_div(work.loop.axes[axis].length, work.sides[axis]);
    om_parallel_for(boxes, om_grain(OM_GRAIN_QUANT_BYTES) / QUANT_SCRATCH_BYTES, run_boxes, &work);
    return work.out_of_memory ? OM_FAIL(OM_ERROR_MEMORY, "there is no memory for a transpose plan")
                              : OM_OK;
}
