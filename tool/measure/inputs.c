#include "measure/inputs.h"

#include <stdlib.h>
#include <string.h>

#include "model/values.h"

enum { PATCHES_PER_INPUT = 8, PATCH_ELEMENTS = 1024 };

static void fill(case_inputs *inputs, int input, int64_t first, int64_t count) {
    const bench_case *c = inputs->of;
    const int64_t size = (int64_t)om_dtype_size(c->inputs[input].view.dtype);
    const uint64_t seed = inputs->are_own ? 0 : random_at(inputs->seed, inputs->changes);
    fill_input(c, input, first, count, seed);
    inputs->patches[inputs->patch_count++] = (patch){input, first * size, count * size};
}

bool case_inputs_create(case_inputs *inputs, bench_case *c, int64_t run_seed) {
    *inputs = (case_inputs){
        .of = c, .seed = hash_text((uint64_t)run_seed, c->id), .are_own = c->own_values};
    inputs->patches = zeroed((size_t)c->input_count * PATCHES_PER_INPUT, sizeof *inputs->patches);
    for (int input = 0; input < c->input_count; input++) {
        case_tensor *tensor = &c->inputs[input];
        if (!(tensor->view.data = om_alloc((size_t)case_tensor_bytes(tensor))))
            return false;
        fill(inputs, input, 0, tensor->span);
    }
    return true;
}

void case_inputs_change(case_inputs *inputs) {
    const bench_case *c = inputs->of;
    inputs->changes++;
    inputs->are_own = false;
    inputs->patch_count = 0;
    for (int input = 0; input < c->input_count; input++) {
        const case_tensor *tensor = &c->inputs[input];
        if (tensor->marks.constant)
            continue;
        const int64_t groups = tensor->span / tensor->group;
        const int64_t length = 1 + (PATCH_ELEMENTS - 1) / tensor->group;
        if (groups <= PATCHES_PER_INPUT * length) {
            fill(inputs, input, 0, tensor->span);
            continue;
        }
        for (uint64_t k = 0; k < PATCHES_PER_INPUT; k++) {
            const uint64_t place =
                random_at(~inputs->seed, inputs->changes * PATCHES_PER_INPUT + k);
            const int64_t first = (int64_t)(place % (uint64_t)(groups - length + 1));
            fill(inputs, input, first * tensor->group, length * tensor->group);
        }
    }
}

bool case_inputs_restore(case_inputs *inputs) {
    const bench_case *c = inputs->of;
    if (!c->own_values || inputs->are_own)
        return false;
    inputs->are_own = true;
    inputs->patch_count = 0;
    for (int input = 0; input < c->input_count; input++)
        if (!c->inputs[input].marks.constant)
            fill(inputs, input, 0, c->inputs[input].span);
    return true;
}

void case_inputs_vary(case_inputs *inputs, int copies) {
    const bench_case *c = inputs->of;
    inputs->variations = zeroed((size_t)c->input_count, sizeof *inputs->variations);
    for (size_t copy = 0; copy + 1 < (size_t)copies; copy++) {
        bool any = false;
        for (int input = 0; input < c->input_count; input++) {
            const case_tensor *tensor = &c->inputs[input];
            const size_t bytes = (size_t)case_tensor_bytes(tensor);
            if (!tensor->marks.varied)
                continue;
            if (copy == 0)
                inputs->variations[input] = zeroed((size_t)copies - 1, bytes);
            memcpy(inputs->variations[input] + copy * bytes, tensor->view.data, bytes);
            any = true;
        }
        if (any)
            case_inputs_change(inputs);
    }
}

void case_inputs_free(case_inputs *inputs) {
    for (int input = 0; input < inputs->of->input_count; input++) {
        om_free(inputs->of->inputs[input].view.data);
        inputs->of->inputs[input].view.data = NULL;
        if (inputs->variations)
            free(inputs->variations[input]);
    }
    free(inputs->variations);
    inputs->variations = NULL;
    free(inputs->patches);
    inputs->patches = NULL;
    inputs->patch_count = 0;
}
