/* Registers the built-in operators. Each other file tool/ops/NAME.c exports `NAME_ops`, an array
 * that ends with an empty entry, and the build lists those files in op_files.h.
 *
 * Nothing calls this file, so that no lower layer depends on the operators. The build links it into
 * every program that uses the command's code, and it runs before `main`. */
#include "model/operator.h"
#include "op_files.h"

#define DECLARE(file) extern const op_def file##_ops[];
#define LIST(file) file##_ops,
FOR_EACH_OP_FILE(DECLARE)

__attribute__((constructor)) static void register_built_in_operators(void) {
    static const op_def *const files[] = {FOR_EACH_OP_FILE(LIST)};
    for (int file = 0; file < COUNT_OF(files); file++)
        for (const op_def *op = files[file]; op->name; op++)
            op_register(op);
}
