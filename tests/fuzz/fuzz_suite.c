/* A suite file. Its length picks the flags that change what it expands to. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    json_t *dtypes = size % 4 == 0 ? json_pack("[ss]", "float16", "float32") : NULL;
    const fuzz_options shapes = {(int64_t)(size % 3), 3, size % 5 ? 1 : 0.5};
    case_list list = {json_object(), dtypes, size % 7 == 0, shapes};
    fuzz_list_file(&list, data, size);
    case_list_free(&list);
    json_decref(dtypes);
    return 0;
}
