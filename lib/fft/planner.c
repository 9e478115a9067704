#include "fft/planner.h"

#include <math.h>
#include <stdlib.h>

#include "core/arith.h"
#include "core/dtype.h"
#include "core/layout.h"
#include "core/scratch.h"
#include "cpu/tuning.h"
#include "fft/passes/by_line.h"
#include "fft/passes/incache.h"
#include "fft/passes/strips.h"
#include "fft/passes/tiled.h"
#include "fft/run.h"

static const char *const method_names[FFT_METHOD_COUNT] = {
    [FFT_TILED] = "tiled",         [FFT_STRIPS] = "strips",     [FFT_INCACHE] = "incache",
    [FFT_FOUR_STEP] = "four-step", [FFT_STOCKHAM] = "stockham", [FFT_BLUESTEIN] = "bluestein",
    [FFT_DIRECT] = "direct"};

/* Complex or real numbers in one of the buffers. Offsets and strides count reals. */
typedef struct view {
    fft_buffer buffer;
    int64_t offset, imag; /* `imag` leads from a real part to its imaginary part; 0 for reals */
    int64_t shape[OM_MAX_RANK], strides[OM_MAX_RANK];
} view;

typedef struct planner {
    om_fft_plan *plan;
    fft_builder builder;
    fft_method wanted;
    int rank;
    int order_count, order[OM_MAX_RANK]; /* the output's axes, as sort_axes lists them */
    int axis_count, axes[OM_MAX_RANK];   /* those with a complex pass, by rising stride */
    int real_axis; /* the one along which a real transform halves the spectrum */
    fft_pass *passes;
    int pass_count;
    struct {
        int64_t slabs;          /* 0 unless the output's outermost axis is also the batch's */
        int64_t bytes;          /* of its target */
    } layouts[2 * OM_MAX_RANK]; /* per pass */
} planner;

static bool is_inverse(const om_fft_spec *spec) {
    return spec->direction == OM_FFT_USUAL ? spec->kind == OM_FFT_HALF_TO_REAL
                                           : spec->direction == OM_FFT_INVERSE;
}

static view view_of(const om_tensor *tensor, fft_buffer buffer) {
    view v = {.buffer = buffer, .imag = om_dtype_is_complex(tensor->dtype)};
    for (int d = 0; d < tensor->rank; d++) {
        v.shape[d] = tensor->shape[d];
        v.strides[d] = tensor->shape[d] > 1 ? tensor->strides[d] * (1 + v.imag) : 0;
    }
    return v;
}

static view slice(view v, int axis, int64_t first, int64_t count) {
    v.offset += first * v.strides[axis];
    v.shape[axis] = count;
    return v;
}

/* Lists the axes longer than 1 by falling stride, and returns their number. No axis is flipped or
 * merged here, so the normaliser sorts the size of each stride, with the axis as a second operand.
 */
static int sort_axes(int *order, int rank, const view *v) {
    om_layout sorted;
    om_layout_init(&sorted, 2);
    for (int axis = rank - 1; axis >= 0; axis--)
        om_layout_insert(&sorted, &(om_axis){v->shape[axis], {om_abs(v->strides[axis]), axis}});
    for (int i = 0; i < sorted.rank; i++)
        order[i] = (int)sorted.axes[sorted.rank - 1 - i].stride[1];
    return sorted.rank;
}

static fft_operand operand_of(const view *v, int axis, bool is_real) {
    const int64_t stride = v->strides[axis], length = v->shape[axis];
    return is_real ? (fft_operand){.buffer = v->buffer,
                                   .offset = v->offset,
                                   .step = 2 * stride,
                                   .imag = stride,
                                   .reals = length}
                   : (fft_operand){.buffer = v->buffer,
                                   .offset = v->offset,
                                   .step = stride,
                                   .imag = v->imag,
                                   .reals = 2 * length};
}

/* Neighbouring lines share a tile, so they should be neighbours in memory. The batch is therefore
 * ordered by the target's strides, unless the pass runs along the target's innermost axis. There
 * any order does equally well, so the source decides. */
static void add_batch(planner *p, fft_pass *pass, int axis, const view *views[FFT_OPERANDS]) {
    int order[OM_MAX_RANK], outermost = -1;
    const bool follow_source = p->order_count && axis == p->order[p->order_count - 1];
    const int count = sort_axes(order, p->rank, views[follow_source ? FFT_SOURCE : FFT_TARGET]);
    om_layout batch;
    om_layout_init(&batch, FFT_OPERANDS);
    for (int i = count - 1; i >= 0; i--) {
        if (order[i] == axis)
            continue;
        outermost = order[i];
        om_axis loop = {.length = views[FFT_TARGET]->shape[order[i]]};
        for (int operand = 0; operand < FFT_OPERANDS; operand++)
            loop.stride[operand] = views[operand] ? views[operand]->strides[order[i]] : 0;
        om_layout_append(&batch, &loop);
    }
    if (outermost >= 0 && outermost == p->order[0])
        p->layouts[p->pass_count].slabs = views[FFT_TARGET]->shape[outermost];
    pass->rank = batch.rank ? batch.rank : 1;
    pass->batch[0] = (fft_dim){.count = 1};
    for (int d = 0; d < batch.rank; d++) {
        const om_axis *loop = &batch.axes[batch.rank - 1 - d];
        pass->batch[d].count = loop->length;
        for (int operand = 0; operand < FFT_OPERANDS; operand++)
            pass->batch[d].strides[operand] = loop->stride[operand];
        pass->lines *= loop->length;
    }
}

/* Only a pass to reals has `last`, the view of its last bins. */
static void add_pass(planner *p, fft_form form, int axis, const view *from, const view *to,
                     const view *last) {
    fft_pass *pass = &p->passes[p->pass_count];
    *pass = (fft_pass){.form = form,
                       .length = (form == FFT_TO_REAL ? to : from)->shape[axis],
                       .inverse = is_inverse(&p->plan->spec),
                       .operands = {operand_of(from, axis, form == FFT_FROM_REAL),
                                    operand_of(to, axis, form == FFT_TO_REAL)},
                       .lines = 1};
    if (last)
        pass->operands[FFT_LAST_BIN] = operand_of(last, axis, false);
    add_batch(p, pass, axis, (const view *[]){from, to, last});
    p->layouts[p->pass_count++].bytes =
        pass->lines * pass->operands[FFT_TARGET].reals * p->builder.kernels->real_bytes;
}

static void add_complex_passes(planner *p, const view *from, const view *to, bool outermost_first) {
    for (int i = 0; i < p->axis_count; i++, from = to)
        add_pass(p, FFT_COMPLEX, p->axes[outermost_first ? p->axis_count - 1 - i : i], from, to,
                 NULL);
}

static void plan_mirror(planner *p, const view *out) {
    fft_mirror *mirror = &p->plan->mirror;
    mirror->rank = p->order_count;
    mirror->streams = p->layouts[0].bytes > om_stream_threshold(OM_STREAM_FFT_OUTPUT);
    for (int d = 0; d < mirror->rank; d++) {
        const int axis = p->order[d];
        mirror->dims[d].length = out->shape[axis];
        mirror->dims[d].stride = out->strides[axis];
        mirror->dims[d].first = axis == p->real_axis ? out->shape[axis] / 2 + 1 : 0;
        mirror->dims[d].reflected = axis == p->real_axis;
        for (int j = 0; j < p->axis_count; j++)
            mirror->dims[d].reflected |= axis == p->axes[j];
    }
}

/* The real axis goes first, so that the other axes have only half a spectrum to transform. If there
 * are none, the real pass writes a full spectrum itself. */
static void plan_from_real(planner *p, const view *in, const view *out) {
    const int axis = p->real_axis;
    const view half = slice(*out, axis, 0, in->shape[axis] / 2 + 1);
    add_pass(p, FFT_FROM_REAL, axis, in, p->axis_count ? &half : out, NULL);
    add_complex_passes(p, &half, &half, false);
    if (p->axis_count && half.shape[axis] < out->shape[axis])
        plan_mirror(p, out);
}

/* The complex axes go first and the real axis last. The input must stay intact, but needs no copy:
 * of the n / 2 + 1 bins of a line, all but the last fit in the output as pairs of reals. Only the
 * last bins go to scratch memory. */
static void plan_to_real(planner *p, const view *in, const view *out) {
    const int axis = p->real_axis;
    const int64_t pairs = out->shape[axis] / 2;
    const view rest = slice(*in, axis, 0, pairs), last = slice(*in, axis, pairs, 1);
    if (p->axis_count == 0) {
        add_pass(p, FFT_TO_REAL, axis, &rest, out, &last);
        return;
    }
    view packed = slice(*out, axis, 0, pairs), last_bins = last;
    packed.imag = out->strides[axis];
    packed.strides[axis] *= 2;
    last_bins.buffer = FFT_LAST_BINS;
    last_bins.offset = 0;
    int64_t reals = 2;
    for (int i = p->order_count - 1; i >= 0; i--) {
        last_bins.strides[p->order[i]] = reals;
        reals *= last_bins.shape[p->order[i]];
    }
    p->plan->last_bins_bytes = reals * p->builder.kernels->real_bytes;
    add_complex_passes(p, &last, &last_bins, true);
    for (int i = 0; i < p->pass_count; i++)
        p->layouts[i].slabs = 0;
    if (pairs)
        add_complex_passes(p, &rest, &packed, true);
    add_pass(p, FFT_TO_REAL, axis, &packed, out, &last_bins);
}

/* Fills in `axes` and `real_axis`, and returns the product of the transformed lengths. An axis of
 * length 1 needs no pass. */
static double list_axes(planner *p, const view *full) {
    const om_fft_spec *spec = &p->plan->spec;
    bool listed[OM_MAX_RANK] = {0};
    double product = 1;
    for (int i = 0; i < spec->axis_count; i++) {
        p->real_axis = (spec->axes[i] + p->rank) % p->rank;
        listed[p->real_axis] = true;
        product *= (double)full->shape[p->real_axis];
    }
    /* A full spectrum may be halved along any transformed axis, so the innermost is taken. */
    bool is_free = spec->kind == OM_FFT_REAL_TO_FULL;
    for (int i = p->order_count - 1; i >= 0; i--) {
        const int axis = p->order[i];
        if (!listed[axis])
            continue;
        if (is_free)
            p->real_axis = axis;
        is_free = false;
        if (spec->kind == OM_FFT_COMPLEX || axis != p->real_axis)
            p->axes[p->axis_count++] = axis;
    }
    if (spec->kind == OM_FFT_COMPLEX && p->axis_count == 0)
        p->axes[p->axis_count++] = p->real_axis;
    return product;
}

static double scale_of(const om_fft_spec *spec, double product) {
    if (spec->norm == OM_FFT_NORM_ORTHO)
        return (double)(1 / sqrtl(product));
    const bool divides = (spec->norm == OM_FFT_NORM_BACKWARD) == is_inverse(spec);
    return divides ? 1 / product : 1;
}

/* No sum of any method grows by more than a small multiple of the number of `points`. */
static void list_transforms(planner *p, const view *in, double points) {
    enum { SPARE_BITS = 8 };
    fft_transforms *all = &p->plan->transforms;
    bool transformed[OM_MAX_RANK] = {0};
    for (int i = 0; i < p->axis_count; i++) {
        transformed[p->axes[i]] = true;
        all->middle += in->shape[p->axes[i]] / 2 * in->strides[p->axes[i]];
    }
    all->batch[0].count = 1;
    for (int i = 0; i < p->order_count; i++) {
        if (!transformed[p->order[i]]) {
            all->batch[all->rank].count = in->shape[p->order[i]];
            all->batch[all->rank++].stride = in->strides[p->order[i]];
        }
    }
    all->rank = (int)om_max(all->rank, 1);
    all->headroom = ldexp(1, ilogb(points) + SPARE_BITS);
}

/* The kinds of pass that have one line per lane, by method. */
static const struct {
    double (*cost)(const fft_builder *builder, const fft_pass *pass);
    bool (*plan)(fft_builder *builder, fft_pass *pass);
} per_lane[] = {[FFT_TILED] = {om_fft_tiled_cost, om_fft_tiled_plan},
                [FFT_STRIPS] = {om_fft_strips_cost, om_fft_strips_plan},
                [FFT_INCACHE] = {om_fft_incache_cost, om_fft_incache_plan}};

static bool plan_pass(fft_builder *builder, fft_pass *pass, fft_method wanted) {
    fft_method best = FFT_ANY_METHOD;
    double least = INFINITY;
    for (fft_method method = FFT_TILED; method <= FFT_INCACHE; method++) {
        const bool may = wanted == FFT_ANY_METHOD || wanted == method;
        const double cost = may ? per_lane[method].cost(builder, pass) : INFINITY;
        if (cost <= least && isfinite(cost)) {
            least = cost;
            best = method;
        }
    }
    if (om_fft_by_line_cost(builder, pass, wanted) < least)
        return om_fft_by_line_plan(builder, pass, wanted);
    return best == FFT_ANY_METHOD ? plan_pass(builder, pass, best)
                                  : per_lane[best].plan(builder, pass);
}

/* Plans the passes from `first` on that can share slabs, or else that one pass. Slabs pay if the
 * tensor is larger than the L2 cache, and one slab stays in the last-level cache. */
static bool plan_phase(planner *p, fft_phase *phase, int first) {
    const int64_t l2 = om_cache_sizes()->l2, cached = om_stream_threshold(OM_STREAM_FFT_PREFETCHED);
    const int64_t slabs = p->layouts[first].slabs, bytes = p->layouts[first].bytes;
    *phase = (fft_phase){.passes = p->passes + first, .count = 1, .slabs = slabs};
    if (slabs && bytes > l2 && bytes / slabs <= cached) {
        while (first + phase->count < p->pass_count &&
               p->layouts[first + phase->count].slabs == slabs)
            phase->count++;
        phase->slabs_at_once = om_max(1, l2 / 4 / (bytes / slabs));
    }
    for (int i = 0; i < phase->count; i++) {
        fft_pass *pass = &p->passes[first + i];
        pass->uncached = i == 0 && bytes > cached;
        const bool is_last = pass == p->passes + p->pass_count - 1;
        pass->streams =
            phase->count == 1 && pass->operands[FFT_SOURCE].buffer == FFT_IN &&
            bytes > om_stream_threshold(is_last ? OM_STREAM_FFT_OUTPUT : OM_STREAM_FFT_PASS);
        if (!plan_pass(&p->builder, pass, p->wanted))
            return false;
        /* These passes take whole groups of lines, which must not straddle two slabs. */
        if ((pass->method == FFT_STRIPS || pass->method == FFT_INCACHE) && slabs &&
            pass->lines / slabs % pass->batch[pass->rank - 1].count != 0)
            phase->slabs = 0;
        phase->scratch_bytes = om_max(phase->scratch_bytes, pass->scratch_bytes);
        phase->cost += pass->cost * (double)pass->lines / (double)(pass->unit * om_max(slabs, 1));
    }
    return true;
}

/* Each method is named once, in the order of the passes. */
static void name_methods(om_fft_plan *plan, const fft_pass *passes, int count) {
    bool named[FFT_METHOD_COUNT] = {0};
    for (int i = 0; i < count; i++) {
        const fft_method method = passes[i].method;
        if (named[method])
            continue;
        named[method] = true;
        om_method_append(&plan->methods, method_names[method]);
        plan->only_method = i == 0 ? method_names[method] : NULL;
    }
}

/* The tables of Rader's and Bluestein's algorithms are spectra, so planning needs an FFT itself.
 * The recursion ends because their lengths have only small prime factors. */
static bool transform_table(om_isa isa, fft_complex *table, int64_t length) {
    const om_tensor line = {.dtype = OM_COMPLEX128, .rank = 1, .shape = {length}, .strides = {1}};
    om_fft_plan *plan =
        om_fft_new_plan(&line, &line, &(om_fft_spec){.axis_count = 1}, isa, FFT_ANY_METHOD);
    const bool done = plan && om_fft_execute(plan, table, table, 1);
    om_fft_free_plan(plan);
    return done;
}

static bool plan_passes(om_fft_plan *plan, fft_method wanted) {
    const om_fft_kind kind = plan->spec.kind;
    const view in = view_of(&plan->in, FFT_IN), out = view_of(&plan->out, FFT_OUT);
    planner p = {.plan = plan,
                 .builder = {.arena = &plan->arena,
                             .isa = plan->isa,
                             .kernels = plan->kernels,
                             .transform_table = transform_table},
                 .wanted = wanted,
                 .rank = plan->out.rank};
    p.passes = om_arena_alloc(&plan->arena, 2 * plan->spec.axis_count, sizeof *p.passes);
    if (!p.passes)
        return false;
    p.order_count = sort_axes(p.order, p.rank, &out);
    const double product = list_axes(&p, kind == OM_FFT_HALF_TO_REAL ? &out : &in);
    if (kind == OM_FFT_COMPLEX)
        add_complex_passes(&p, &in, &out, true);
    else if (kind == OM_FFT_HALF_TO_REAL)
        plan_to_real(&p, &in, &out);
    else
        plan_from_real(&p, &in, &out);
    plan->first_pass = p.passes;
    plan->last_pass = p.passes + p.pass_count - 1;
    plan->scale = scale_of(&plan->spec, product);
    if (kind == OM_FFT_COMPLEX)
        list_transforms(&p, &in, product);
    for (int first = 0; first < p.pass_count; first += plan->phases[plan->phase_count++].count)
        if (!plan_phase(&p, &plan->phases[plan->phase_count], first))
            return false;
    if (p.pass_count == 1 && p.passes->scratch_bytes <= OM_STACK_SCRATCH_BYTES &&
        p.passes->lines <= p.passes->unit) {
        plan->only_pass = p.passes;
        plan->only_line = om_fft_plain_line(p.passes);
    }
    name_methods(plan, p.passes, p.pass_count);
    return true;
}

om_fft_plan *om_fft_new_plan(const om_tensor *out, const om_tensor *in, const om_fft_spec *spec,
                             om_isa isa, fft_method wanted) {
    om_fft_plan *plan = malloc(sizeof *plan);
    if (!plan)
        return NULL;
    const int real_bytes = in->dtype == OM_FLOAT32 || in->dtype == OM_COMPLEX64 ? 4 : 8;
    *plan = (om_fft_plan){.out = *out,
                          .in = *in,
                          .spec = *spec,
                          .isa = isa,
                          .kernels = om_fft_kernels(isa, real_bytes)};
    plan->out.data = plan->in.data = NULL;
    if (om_tensor_elements(out) == 0) {
        plan->only_method = "empty";
    } else if (om_on_gpu(in)) {
        plan->only_method = "cuda";
    } else if (!plan_passes(plan, wanted)) {
        om_fft_free_plan(plan);
        return NULL;
    }
    return plan;
}

void om_fft_free_plan(om_fft_plan *plan) {
    if (plan)
        om_arena_free(&plan->arena);
    free(plan);
}

fft_method om_fft_forced_method(void) {
    for (fft_method method = 0; method < FFT_METHOD_COUNT; method++)
        if (om_method_forced(method_names[method]))
            return method;
    return FFT_ANY_METHOD;
}
