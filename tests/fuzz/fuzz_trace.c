/* A PyTorch profiler trace. */
#include <stdlib.h>

#include "fuzz.h"
#include "sources/trace/trace.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    case_list list = {json_object(), .fuzz = FUZZ_DEFAULTS};
    if (fuzz_list_file(&list, data, size) && list.traces) {
        const json_t *trace = json_array_get(list.traces, 0);
        char *words = trace_coverage(trace);
        const double covered = json_number(trace, "covered_ns");
        fuzz_require(covered >= 0 && covered <= json_number(trace, "total_ns"),
                     "the cases cover no share of the time", words);
        free(words);
    }
    case_list_free(&list);
    return 0;
}
