#include "core/method.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/status.h"
#include "cpu/tuning.h"

om_method_name om_forced_method;
__thread const char *om_method_used = "";

const char *om_last_method(void) {
    return om_method_used;
}

void om_force_method(const char *name) {
    snprintf(om_forced_method.text, sizeof om_forced_method.text, "%s", name ? name : "");
    om_expire_plans();
}

__attribute__((constructor)) static void read_environment(void) {
    om_force_method(getenv("OPMARK_METHOD"));
}

om_status om_check_forced_method(const char *name) {
    const char *forced = om_forced_method.text;
    for (const char *part = name; *part; part += *part == '+') {
        const size_t length = strcspn(part, "+");
        if (length == strlen(forced) && memcmp(part, forced, length) == 0)
            return OM_OK;
        part += length;
    }
    return OM_FAIL(OM_ERROR_ARGUMENT,
                   "OPMARK_METHOD is '%.*s', but this call has no such method or cannot use it on "
                   "these tensors; it would use '%s'",
                   om_quotable_length(forced), forced, name);
}

om_status om_use_method_copy(const om_method_name *name) {
    static _Thread_local om_method_name copy;
    copy = *name;
    return om_use_method(copy.text);
}

void om_method_append(om_method_name *name, const char *part) {
    const size_t used = strlen(name->text), length = strlen(part), start = used + (used > 0);
    if (start + length >= sizeof name->text)
        return;
    name->text[used] = '+';
    memcpy(name->text + start, part, length + 1);
}
