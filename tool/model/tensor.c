#include "model/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

/* Far beyond any machine's memory, and small enough that sums of sizes cannot overflow. */
static const double MAX_TENSOR_BYTES = 0x1p50;

/* Lists the axes that are longer than 1, from the smallest stride up. Returns how many. */
static int axes_by_stride(const om_tensor *view, int *axes) {
    int count = 0;
    for (int axis = 0; axis < view->rank; axis++) {
        if (view->shape[axis] <= 1)
            continue;
        int place = count++;
        for (; place > 0 && view->strides[axes[place - 1]] > view->strides[axis]; place--)
            axes[place] = axes[place - 1];
        axes[place] = axis;
    }
    return count;
}

/* Whether each stride steps over all that the smaller ones cover, so that no two elements meet. */
static bool has_nested_axes(const om_tensor *view) {
    int axes[OM_MAX_RANK];
    const int count = axes_by_stride(view, axes);
    int64_t covered = 1;
    for (const int *axis = axes; axis < axes + count; axis++) {
        if (view->strides[*axis] < covered)
            return false;
        covered += (view->shape[*axis] - 1) * view->strides[*axis];
    }
    return true;
}

bool tensor_has_element_at(const case_tensor *output, int64_t position) {
    const om_tensor *view = &output->view;
    int axes[OM_MAX_RANK];
    for (int k = axes_by_stride(view, axes) - 1; k >= 0; k--) {
        if (position / view->strides[axes[k]] >= view->shape[axes[k]])
            return false;
        position %= view->strides[axes[k]];
    }
    return position == 0;
}

static bool set_layout(case_tensor *tensor, const tensor_spec *spec, fault *why) {
    om_tensor *view = &tensor->view;
    for (int axis = 0; spec->strides && axis < spec->rank && axis < OM_MAX_RANK; axis++)
        if (spec->strides[axis] < 0)
            return REFUSE(why, "the stride %" PRId64 " is negative", spec->strides[axis]);
    if (om_tensor_init(view, NULL, spec->dtype, spec->rank, spec->shape, spec->strides) != OM_OK)
        return REFUSE(why, "%s", om_last_error());
    const int64_t elements = om_tensor_elements(view);
    tensor->span = elements > 0;
    for (int axis = 0; elements > 0 && axis < view->rank; axis++)
        tensor->span += (view->shape[axis] - 1) * view->strides[axis];
    /* A broadcast input is read only once, and the gaps in a strided tensor are not touched. */
    tensor->touched = elements < tensor->span ? elements : tensor->span;
    const int64_t larger = elements > tensor->span ? elements : tensor->span;
    if ((double)larger * (double)om_dtype_size(view->dtype) > MAX_TENSOR_BYTES)
        return REFUSE(why, "a tensor would take more than %s, the limit",
                      text_of_bytes(MAX_TENSOR_BYTES).text);
    return spec->role == TENSOR_INPUT || elements == 0 || has_nested_axes(view) ||
           REFUSE(why, "%s is written to, so its strides must not overlap or interleave its axes",
                  spec->name);
}

bool tensor_init(case_tensor *tensor, const tensor_spec *spec, fault *why) {
    *tensor = (case_tensor){.group = 1,
                            .role = spec->role,
                            .form = spec->form,
                            .absent = spec->absent || spec->form == TENSOR_EMPTY_LIST,
                            .domain = spec->domain,
                            .marks = spec->marks,
                            .twin = NO_TENSOR};
    if (!*spec->name || strlen(spec->name) >= sizeof tensor->name)
        return REFUSE(why, "the tensor name '%.80s' must have 1 to %d bytes", spec->name,
                      TENSOR_NAME_BYTES - 1);
    snprintf(tensor->name, sizeof tensor->name, "%s", spec->name);
    if (spec->domain.kind == DOMAIN_RANGE && !(spec->domain.low < spec->domain.high))
        return REFUSE(why, "the values of %s lie in an empty range, from %g to below %g",
                      spec->name, spec->domain.low, spec->domain.high);
    const bool is_complex = spec->dtype == OM_COMPLEX64 || spec->dtype == OM_COMPLEX128;
    if (is_complex && spec->domain.kind > DOMAIN_BITS)
        return REFUSE(why, "%s is complex, so the operator's `fill` must make its values",
                      spec->name);
    const tensor_spec nothing = {spec->name, spec->role, OM_UINT8, 1, (const int64_t[]){0}};
    return set_layout(tensor, tensor->absent ? &nothing : spec, why);
}

tensor_label tensor_label_of(const case_tensor *tensor) {
    tensor_label label;
    if (tensor->form == TENSOR_IN_LIST)
        snprintf(label.text, sizeof label.text, "%s[%d]", tensor->name, tensor->index);
    else
        snprintf(label.text, sizeof label.text, "%s", tensor->name);
    return label;
}
