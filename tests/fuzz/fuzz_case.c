/* A case id. A small case also gets its inputs, and has its reference judge outputs of zeros. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "measure/inputs.h"

enum { MOST_CHECKED_BYTES = 1024 };

typedef struct zeros {
    readback base;
    const bench_case *of;
} zeros;

static void read_zeros(readback *base, int output, int64_t first, int64_t count, void *to) {
    const bench_case *c = ((zeros *)base)->of;
    fuzz_require(output < c->output_count && first >= 0 && first + count <= c->outputs[output].span,
                 "the reference reads beyond an output", c->id);
    memset(to, 0, (size_t)count * om_dtype_size(c->outputs[output].view.dtype));
}

static bool is_small(const bench_case *c) {
    const int64_t bytes =
        case_total_bytes(c->inputs, c->input_count) + case_total_bytes(c->outputs, c->output_count);
    return bytes <= MOST_CHECKED_BYTES;
}

static void judge(bench_case *c) {
    case_inputs inputs;
    if (case_inputs_create(&inputs, c, 0)) {
        case_inputs_change(&inputs);
        c->op->check(c, &(zeros){{read_zeros}, c}.base, &(verdict){0});
    }
    case_inputs_free(&inputs);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *id = must(strndup((const char *)data, size));
    bench_case c;
    fault why = {""};
    if (case_parse(&c, id, &why)) {
        fuzz_check_id(c.id);
        if (is_small(&c))
            judge(&c);
    } else {
        fuzz_require(*why.text, "a refusal gives no cause", id);
    }
    case_free(&c);
    free(id);
    return 0;
}
