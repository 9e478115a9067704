#include "fft/plan.h"

#include <math.h>

#include "core/arith.h"
#include "core/dtype.h"
#include "core/system.h"
#include "fft/threads.h"

/* Complex or real numbers in one of the buffers. Offsets and strides count reals. */
typedef struct view {
    fft_buffer buffer;
    int64_t offset, imag; /* `imag` is 0 for reals */
    int64_t shape[OM_MAX_RANK], strides[OM_MAX_RANK];
} view;

typedef struct planner {
    om_fft_plan *plan;
    fft_builder builder;
    int rank;
    int order_count, order[OM_MAX_RANK]; /* the output's axes, as sort_axes lists them */
    int axis_count, axes[OM_MAX_RANK];   /* those with a complex pass, by rising stride */
    int real_axis;
    fft_pass *passes;
    int pass_count;
    struct {
        int64_t slabs; /* 0 unless the outermost axis is the outermost of the batch */
        int64_t bytes;
    } layouts[2 * OM_MAX_RANK];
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

/* Lists the axes longer than 1 by falling stride, and returns their number. */
static int sort_axes(int *order, int rank, const view *v) {
    int count = 0;
    for (int axis = 0; axis < rank; axis++) {
        if (v->shape[axis] == 1)
            continue;
        int at = count++;
        for (; at > 0 && om_abs(v->strides[order[at - 1]]) < om_abs(v->strides[axis]); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    return count;
}

static fft_side side_of(const view *v, int axis, bool is_real) {
    const int64_t stride = v->strides[axis], length = v->shape[axis];
    return is_real ? (fft_side){v->buffer, v->offset, 2 * stride, stride, length}
                   : (fft_side){v->buffer, v->offset, stride, v->imag, 2 * length};
}

static void add_batch_axis(fft_pass *pass, fft_dim dim) {
    pass->lines *= dim.count;
    bool merges = pass->rank > 0;
    for (int side = 0; merges && side < FFT_SIDES; side++)
        merges = pass->batch[pass->rank - 1].strides[side] == dim.count * dim.strides[side];
    if (merges)
        dim.count *= pass->batch[--pass->rank].count;
    pass->batch[pass->rank++] = dim;
}

/* Neighbouring lines share a tile, so they should be neighbours in memory. That is no matter on a
 * side whose lines are contiguous. */
static void add_batch(planner *p, fft_pass *pass, int axis, const view *views[FFT_SIDES]) {
    int order[OM_MAX_RANK];
    const bool follow_input = p->order_count && axis == p->order[p->order_count - 1];
    const int count = sort_axes(order, p->rank, views[follow_input ? FFT_FROM : FFT_TO]);
    for (int i = 0; i < count; i++) {
        fft_dim dim = {.count = views[FFT_TO]->shape[order[i]]};
        if (order[i] == axis)
            continue;
        if (pass->rank == 0 && order[i] == p->order[0])
            p->layouts[p->pass_count].slabs = dim.count;
        for (int side = 0; side < FFT_SIDES; side++)
            dim.strides[side] = views[side] ? views[side]->strides[order[i]] : 0;
        add_batch_axis(pass, dim);
    }
    if (pass->rank == 0)
        pass->batch[pass->rank++] = (fft_dim){.count = 1};
}

static void add_pass(planner *p, fft_form form, int axis, const view *from, const view *to,
                     const view *last) {
    fft_pass *pass = &p->passes[p->pass_count];
    *pass = (fft_pass){.form = form,
                       .length = (form == FFT_TO_REAL ? to : from)->shape[axis],
                       .inverse = is_inverse(&p->plan->spec),
                       .scale = 1,
                       .sides = {side_of(from, axis, form == FFT_FROM_REAL),
                                 side_of(to, axis, form == FFT_TO_REAL)},
                       .lines = 1};
    if (last)
        pass->sides[FFT_LAST] = side_of(last, axis, false);
    add_batch(p, pass, axis, (const view *[]){from, to, last});
    p->layouts[p->pass_count++].bytes =
        pass->lines * pass->sides[FFT_TO].reals * p->builder.kernels->real_bytes;
}

static void add_complex_passes(planner *p, const view *from, const view *to, bool outermost_first) {
    for (int i = 0; i < p->axis_count; i++, from = to)
        add_pass(p, FFT_COMPLEX, p->axes[outermost_first ? p->axis_count - 1 - i : i], from, to,
                 NULL);
}

static void plan_mirror(planner *p, const view *out) {
    fft_mirror *mirror = &p->plan->mirror;
    mirror->rank = p->order_count;
    mirror->streams = p->layouts[0].bytes > om_cache_sizes()->last / 4;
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

static void plan_from_real(planner *p, const view *in, const view *out) {
    const int axis = p->real_axis;
    const view half = slice(*out, axis, 0, in->shape[axis] / 2 + 1);
    add_pass(p, FFT_FROM_REAL, axis, in, p->axis_count ? &half : out, NULL);
    add_complex_passes(p, &half, &half, false);
    if (p->axis_count && half.shape[axis] < out->shape[axis])
        plan_mirror(p, out);
}

/* The input must stay intact, yet needs no copy: all bins but the last fit in the output, as pairs
 * of reals, and only the last needs a plane of scratch. */
static void plan_to_real(planner *p, const view *in, const view *out) {
    const int axis = p->real_axis;
    const int64_t pairs = out->shape[axis] / 2;
    const view rest = slice(*in, axis, 0, pairs), last = slice(*in, axis, pairs, 1);
    if (p->axis_count == 0) {
        add_pass(p, FFT_TO_REAL, axis, &rest, out, &last);
        return;
    }
    view packed = slice(*out, axis, 0, pairs), plane = last;
    packed.imag = out->strides[axis];
    packed.strides[axis] *= 2;
    plane.buffer = FFT_PLANE;
    plane.offset = 0;
    int64_t reals = 2;
    for (int i = p->order_count - 1; i >= 0; i--) {
        plane.strides[p->order[i]] = reals;
        reals *= plane.shape[p->order[i]];
    }
    p->plan->plane_bytes = reals * p->builder.kernels->real_bytes;
    add_complex_passes(p, &last, &plane, true);
    for (int i = 0; i < p->pass_count; i++)
        p->layouts[i].slabs = 0;
    if (pairs)
        add_complex_passes(p, &rest, &packed, true);
    add_pass(p, FFT_TO_REAL, axis, &packed, out, &plane);
}

/* Returns the product of the transformed lengths. Axes of length 1 need no pass. */
static double list_axes(planner *p, const view *full) {
    const om_fft_spec *spec = &p->plan->spec;
    bool listed[OM_MAX_RANK] = {0};
    double product = 1;
    for (int i = 0; i < spec->axis_count; i++) {
        p->real_axis = (spec->axes[i] + p->rank) % p->rank;
        listed[p->real_axis] = true;
        product *= (double)full->shape[p->real_axis];
    }
    /* A full spectrum may be halved along any axis. */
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

static bool choose_method(fft_builder *builder, fft_pass *pass) {
    const double tiled = om_fft_tiled_cost(builder, pass), near = om_fft_near_cost(builder, pass);
    if (om_fft_single_cost(builder, pass) < fmin(tiled, near))
        return om_fft_single_plan(builder, pass);
    return near < tiled ? om_fft_near_plan(builder, pass) : om_fft_tiled_plan(builder, pass);
}

/* Plans the passes from `first` on that can share slabs, or else that one alone. */
static bool plan_phase(planner *p, fft_phase *phase, int first) {
    const om_caches *caches = om_cache_sizes();
    const int64_t slabs = p->layouts[first].slabs, bytes = p->layouts[first].bytes;
    *phase = (fft_phase){.passes = p->passes + first, .count = 1, .slabs = slabs};
    if (slabs && bytes > caches->l2 && bytes / slabs <= caches->last / 8) {
        while (first + phase->count < p->pass_count &&
               p->layouts[first + phase->count].slabs == slabs)
            phase->count++;
        phase->slabs_at_once = om_max(1, caches->l2 / 4 / (bytes / slabs));
    }
    for (int i = 0; i < phase->count; i++) {
        fft_pass *pass = &p->passes[first + i];
        pass->far = i == 0 && bytes > caches->last / 8;
        const bool is_last = pass == p->passes + p->pass_count - 1;
        pass->streams = phase->count == 1 && pass->sides[FFT_FROM].buffer == FFT_IN &&
                        bytes > caches->last / (is_last ? 4 : 2);
        if (!choose_method(&p->builder, pass))
            return false;
        /* A near pass takes whole groups of lines, which must not straddle two slabs. */
        if (pass->near && slabs && pass->lines / slabs % pass->batch[pass->rank - 1].count != 0)
            phase->slabs = 0;
        phase->scratch_bytes = om_max(phase->scratch_bytes, pass->scratch_bytes);
        phase->cost += pass->cost * (double)pass->lines / (double)(pass->unit * om_max(slabs, 1));
    }
    return true;
}

bool om_fft_arrange(om_fft_plan *plan) {
    const om_fft_kind kind = plan->spec.kind;
    const view in = view_of(&plan->in, FFT_IN), out = view_of(&plan->out, FFT_OUT);
    planner p = {.plan = plan,
                 .builder = {.arena = &plan->arena, .isa = plan->isa, .kernels = plan->kernels},
                 .rank = plan->out.rank};
    p.passes = om_fft_arena_alloc(&plan->arena, 2 * plan->spec.axis_count, sizeof *p.passes);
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
    p.passes[p.pass_count - 1].scale = scale_of(&plan->spec, product);
    for (int first = 0; first < p.pass_count; first += plan->phases[plan->phase_count++].count)
        if (!plan_phase(&p, &plan->phases[plan->phase_count], first))
            return false;
    if (p.pass_count == 1 && p.passes->scratch_bytes <= FFT_STACK_SCRATCH)
        plan->only_line = om_fft_single_plain_line(p.passes);
    return true;
}
