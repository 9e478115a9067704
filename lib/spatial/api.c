/* The public functions. They check their arguments, and hand a problem to the CPU or the GPU. */
#include <inttypes.h>

#include "core/cuda.h"
#include "core/status.h"
#include "core/tensor.h"
#include "spatial/clear.h"
#include "spatial/grid.h"
#include "spatial/sample_run.h"

typedef enum operand_kind { IMAGES, GRID, FLOW, THETA } operand_kind;

typedef struct operand {
    const om_tensor *tensor;
    const char *name;
    operand_kind kind;
} operand;

enum { MAX_OPERANDS = 5 };

static om_status check_form(const operand *argument) {
    static const char *const forms[] = {[IMAGES] = "(N, C, H, W)",
                                        [GRID] = "(N, H, W, 2)",
                                        [FLOW] = "(N, 2, H, W)",
                                        [THETA] = "(N, 2, 3)"};
    const int rank = argument->tensor->rank;
    const int64_t *shape = argument->tensor->shape;
    const bool fits = argument->kind == THETA  ? rank == 3 && shape[1] == 2 && shape[2] == 3
                      : argument->kind == GRID ? rank == 4 && shape[3] == 2
                      : argument->kind == FLOW ? rank == 4 && shape[1] == 2
                                               : rank == 4;
    if (fits)
        return OM_OK;
    return OM_FAIL(OM_ERROR_SHAPE, "%s has shape %s, but must have %s", argument->name,
                   om_format_shape(rank, shape).text, forms[argument->kind]);
}

static om_status check_dtype(const operand *argument, const operand *first) {
    const om_dtype dtype = argument->tensor->dtype;
    if (dtype != OM_FLOAT32 && dtype != OM_FLOAT64)
        return OM_FAIL(OM_ERROR_DTYPE, "%s is %s; it must be float32 or float64", argument->name,
                       om_dtype_name(dtype));
    if (dtype != first->tensor->dtype)
        return OM_FAIL(OM_ERROR_DTYPE, "%s is %s, but %s is %s", argument->name,
                       om_dtype_name(dtype), first->name, om_dtype_name(first->tensor->dtype));
    return OM_OK;
}

/* Checks everything except that the sizes agree. The first `inputs` operands are read, and the
 * others are written. */
static om_status check_operands(const operand *operands, int count, int inputs) {
    om_extent extents[MAX_OPERANDS];
    for (int k = 0; k < count; k++) {
        const operand *argument = &operands[k];
        OM_TRY(om_check_input(argument->tensor, argument->name, &extents[k]));
        OM_TRY(om_check_same_device(argument->tensor, argument->name, operands->tensor,
                                    operands->name));
        OM_TRY(check_dtype(argument, operands));
        OM_TRY(check_form(argument));
        if (k < inputs)
            continue;
        OM_TRY(om_check_writable(argument->tensor, argument->name));
        for (int other = 0; other < k; other++)
            OM_TRY(om_check_disjoint(&extents[k], argument->name, &extents[other],
                                     operands[other].name));
    }
    return OM_OK;
}

/* An axis of length 1 gets the stride 0, so that a step along it stays on the one element. */
static spatial_view view_of(const om_tensor *tensor, operand_kind kind) {
    int64_t strides[4] = {0};
    for (int axis = 0; axis < tensor->rank; axis++)
        strides[axis] = tensor->shape[axis] > 1 ? tensor->strides[axis] : 0;
    if (kind == GRID)
        return (spatial_view){.data = tensor->data,
                              .image = strides[0],
                              .channel = strides[3],
                              .row = strides[1],
                              .column = strides[2]};
    if (kind == THETA)
        return (spatial_view){.data = tensor->data,
                              .image = strides[0],
                              .channel = strides[1],
                              .row = 0,
                              .column = strides[2]};
    return (spatial_view){.data = tensor->data,
                          .image = strides[0],
                          .channel = strides[1],
                          .row = strides[2],
                          .column = strides[3]};
}

static om_status run_grid(grid_operator op, const operand operands[2], bool align_corners) {
    OM_TRY(check_operands(operands, 2, 1));
    const operand *in = &operands[0], *out = &operands[1];
    const om_tensor *grid = in->kind == GRID ? in->tensor : out->tensor;
    const int64_t *sides = in->kind == FLOW ? in->tensor->shape + 2 : grid->shape + 1;
    const int64_t images = in->tensor->shape[0], height = sides[0], width = sides[1];
    const int64_t shapes[][4] = {[GRID] = {images, height, width, 2},
                                 [FLOW] = {images, 2, height, width},
                                 [THETA] = {images, 2, 3}};
    OM_TRY(om_check_shape(out->tensor, out->name, out->tensor->rank, shapes[out->kind]));
    if ((op == WARP || op == WARP_BACKWARD) && align_corners && (height == 1 || width == 1))
        return OM_FAIL(OM_ERROR_SHAPE,
                       "%s is %" PRId64 " by %" PRId64
                       " pixels; with align_corners no side may be 1",
                       in->name, height, width);
    om_isa isa;
    OM_TRY(om_get_isa(&isa));
    const grid_problem problem = {.op = op,
                                  .dtype = grid->dtype,
                                  .align_corners = align_corners,
                                  .images = images,
                                  .height = height,
                                  .width = width,
                                  .in = view_of(in->tensor, in->kind),
                                  .out = view_of(out->tensor, out->kind)};
    if (om_on_gpu(grid))
        return OM_CUDA_CALL(om_cuda_grid, grid->device.index, &problem);
    if (images && height && width)
        return om_spatial_grid(&problem, isa);
    OM_TRY(om_use_method("empty"));
    if (op == AFFINE_BACKWARD)
        om_spatial_clear(&problem.out, problem.dtype, (int64_t[]){images, 2, 1, 3});
    return OM_OK;
}

om_status om_affine_grid(const om_tensor *theta, const om_tensor *grid, bool align_corners) {
    const operand operands[] = {{theta, "theta", THETA}, {grid, "grid", GRID}};
    return run_grid(AFFINE, operands, align_corners);
}

om_status om_affine_grid_backward(const om_tensor *grad_grid, const om_tensor *grad_theta,
                                  bool align_corners) {
    const operand operands[] = {{grad_grid, "grad_grid", GRID}, {grad_theta, "grad_theta", THETA}};
    return run_grid(AFFINE_BACKWARD, operands, align_corners);
}

om_status om_warp_grid(const om_tensor *flow, const om_tensor *grid, bool align_corners) {
    const operand operands[] = {{flow, "flow", FLOW}, {grid, "grid", GRID}};
    return run_grid(WARP, operands, align_corners);
}

om_status om_warp_grid_backward(const om_tensor *grad_grid, const om_tensor *grad_flow,
                                bool align_corners) {
    const operand operands[] = {{grad_grid, "grad_grid", GRID}, {grad_flow, "grad_flow", FLOW}};
    return run_grid(WARP_BACKWARD, operands, align_corners);
}

/* `operands` have passed check_operands, and start with x, the grid and the samples. */
static om_status describe_sampling(sample_problem *problem, const operand *operands,
                                   om_padding padding, bool align_corners) {
    const om_tensor *x = operands[0].tensor, *grid = operands[1].tensor;
    const operand *samples = &operands[2];
    if ((unsigned)padding > OM_PADDING_REFLECTION)
        return OM_FAIL(OM_ERROR_ARGUMENT, "the padding %d is unknown", (int)padding);
    if (x->shape[2] == 0 || x->shape[3] == 0)
        return OM_FAIL(OM_ERROR_SHAPE, "x has shape %s; an image must have at least one pixel",
                       om_format_shape(4, x->shape).text);
    const int64_t images = x->shape[0], height = grid->shape[1], width = grid->shape[2];
    OM_TRY(om_check_shape(grid, "grid", 4, (int64_t[]){images, height, width, 2}));
    OM_TRY(om_check_shape(samples->tensor, samples->name, 4,
                          (int64_t[]){images, x->shape[1], height, width}));
    *problem = (sample_problem){.dtype = x->dtype,
                                .padding = padding,
                                .align_corners = align_corners,
                                .images = images,
                                .channels = x->shape[1],
                                .height = x->shape[2],
                                .width = x->shape[3],
                                .grid_height = height,
                                .grid_width = width,
                                .x = view_of(x, IMAGES),
                                .grid = view_of(grid, GRID),
                                .samples = view_of(samples->tensor, IMAGES)};
    return OM_OK;
}

static bool has_samples(const sample_problem *problem) {
    return problem->images && problem->channels && problem->grid_height && problem->grid_width;
}

om_status om_bilinear_sample(const om_tensor *x, const om_tensor *grid, const om_tensor *out,
                             om_padding padding, bool align_corners) {
    const operand operands[] = {{x, "x", IMAGES}, {grid, "grid", GRID}, {out, "out", IMAGES}};
    sample_problem problem;
    om_isa isa;
    OM_TRY(check_operands(operands, 3, 2));
    OM_TRY(describe_sampling(&problem, operands, padding, align_corners));
    OM_TRY(om_get_isa(&isa));
    if (!has_samples(&problem))
        return om_use_method("empty");
    if (om_on_gpu(x))
        return OM_CUDA_CALL(om_cuda_sample, x->device.index, &problem);
    return om_spatial_sample(&problem, isa);
}

om_status om_bilinear_sample_backward(const om_tensor *grad_out, const om_tensor *x,
                                      const om_tensor *grid, const om_tensor *grad_x,
                                      const om_tensor *grad_grid, om_padding padding,
                                      bool align_corners) {
    operand operands[MAX_OPERANDS] = {
        {x, "x", IMAGES}, {grid, "grid", GRID}, {grad_out, "grad_out", IMAGES}};
    int count = 3;
    if (grad_x)
        operands[count++] = (operand){grad_x, "grad_x", IMAGES};
    if (grad_grid)
        operands[count++] = (operand){grad_grid, "grad_grid", GRID};
    sample_problem problem;
    om_isa isa;
    OM_TRY(check_operands(operands, count, 3));
    OM_TRY(describe_sampling(&problem, operands, padding, align_corners));
    OM_TRY(om_get_isa(&isa));
    if (grad_x) {
        OM_TRY(om_check_shape(grad_x, "grad_x", 4, x->shape));
        problem.grad_x = view_of(grad_x, IMAGES);
    }
    if (grad_grid) {
        OM_TRY(om_check_shape(grad_grid, "grad_grid", 4, grid->shape));
        problem.grad_grid = view_of(grad_grid, GRID);
    }
    if (om_on_gpu(x))
        return OM_CUDA_CALL(om_cuda_sample_backward, x->device.index, &problem);
    if (has_samples(&problem))
        return om_spatial_sample_backward(&problem, isa);
    OM_TRY(om_use_method("empty"));
    if (grad_x)
        om_spatial_clear(&problem.grad_x, problem.dtype, x->shape);
    if (grad_grid)
        om_spatial_clear(&problem.grad_grid, problem.dtype,
                         (int64_t[]){problem.images, 2, problem.grid_height, problem.grid_width});
    return OM_OK;
}
