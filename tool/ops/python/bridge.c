#include "ops/python/bridge.h"

#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "ops/python/declaration.h"

static bool add_operator(python_reference *reference, json_t *declaration, fault *why) {
    const char *path = reference->process.spec.name, *name = declaration_decode(declaration).name;
    const op_def *op;
    for (int index = 0; (op = op_at(index)); index++)
        if (text_same_name(name, op->name))
            return REFUSE(why, "%s defines %s, but opmark has an operator of that name already",
                          path, name);
    op_def *added = operator_declared(reference, declaration);
    added->origin =
        json_pack("{so so*}", "file", text_to_json(path), "checksum", checksum_of_file(path));
    op_register(added);
    return true;
}

const json_t *custom_operator_load(const char *path, bool verbose, fault *why) {
    python_reference *reference = reference_new(path, path, verbose);
    bool ok = worker_start(&reference->process, 0, why) == START_OK ||
              REFUSE(why, "%s: %s", path, why->text);
    json_t *declared = reference->process.greeting;
    if (!ok || !add_operator(reference, declared, why)) {
        reference_free(reference);
        return NULL;
    }
    const json_t *others = declaration_decode(declared).others;
    for (size_t k = 0; ok && k < json_array_size(others); k++)
        ok = add_operator(reference, json_array_get(others, k), why);
    return ok ? declared : NULL;
}
