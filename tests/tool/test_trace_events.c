/* The reader keeps all that a trace records about a call, and an id can hold all of it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "sources/trace/id_builder.h"
#include "sources/trace/reader.h"

typedef struct inspector {
    event_sink sink;
    void (*inspect)(const event *call);
    int calls;
} inspector;

static bool accept_call(event_sink *sink, event_kind kind, const event *call, fault *why) {
    (void)why;
    assert_int_equal(kind, EVENT_OPERATOR);
    inspector *self = (inspector *)sink;
    self->inspect(call);
    self->calls++;
    return true;
}

/* Reads the event twice, so that anything left over from the first would show in the second. */
static void read_event(const char *args, void (*inspect)(const event *call)) {
    FILE *file = tmpfile();
    assert_non_null(file);
    for (int k = 0; k < 2; k++)
        fprintf(file,
                "%c{\"ph\": \"X\", \"cat\": \"cpu_op\", \"name\": \"aten::f\", \"ts\": 0, \"dur\": "
                "1, \"args\": {%s}}",
                k ? ',' : '[', args);
    fputc(']', file);
    rewind(file);
    const short_text path = text_short("/dev/fd/%d", fileno(file));
    inspector self = {{accept_call}, inspect};
    source from;
    fault why;
    assert_true(source_open(&from, path.text, &why) && read_events(&from, &self.sink, &why));
    assert_int_equal(self.calls, 2);
    source_close(&from);
    fclose(file);
}

static void inspect_list(const event *call) {
    const argument *list = &call->arguments[0];
    assert_int_equal(call->argument_count, 2);
    assert_int_equal(list->item_count, 3);
    assert_false(list->unfit);
    assert_null(argument_dtype(list));
    assert_int_equal(list->items[0].dims.at[1], 3);
    assert_int_equal(list->items[1].dims.count, 0);
    assert_int_equal(list->items[2].dims.at[1], 5);
    assert_int_equal(list->items[2].strides.at[0], call->has_strides ? 1 : 5);
    assert_string_equal(argument_dtype(&call->arguments[1]), "float32");
}

static void test_a_list_keeps_each_tensor(void **state) {
    (void)state;
#define LIST \
    "\"Input type\": [\"TensorList\", \"float\"], \"Input Dims\": [[[2, 3], [], [2, 5]], [7]]"
    read_event("\"Input Strides\": [[[3, 1], [], [1, 2]], [1]], " LIST, inspect_list);
    read_event(LIST, inspect_list);
}

/* A column of `count` values, which number the arguments. The caller frees it. */
static char *numbered_values(int count) {
    char *text;
    size_t length;
    FILE *stream = must(open_memstream(&text, &length));
    fputs("\"Input type\": [\"float\"], \"Concrete Inputs\": [", stream);
    for (int k = 0; k < count; k++)
        fprintf(stream, "%s\"%d\"", k ? ", " : "", k);
    fputc(']', stream);
    fclose(stream);
    return text;
}

static void inspect_many(const event *call) {
    assert_int_equal(call->argument_count, 100);
    assert_string_equal(call->arguments[99].value, "99");
    assert_false(call->cut || call->arguments[99].unfit);
}

static void inspect_too_many(const event *call) {
    assert_true(call->cut);
}

static void test_every_argument_is_kept_up_to_the_limit(void **state) {
    (void)state;
    char *many = numbered_values(100), *too_many = numbered_values(MAX_EVENT_ARGUMENTS + 1);
    read_event(many, inspect_many);
    read_event(too_many, inspect_too_many);
    free(many);
    free(too_many);
}

static void test_an_id_is_never_cut(void **state) {
    (void)state;
    id_builder builder = {0};
    id_start(&builder, &(op_def){"f"});
    for (int k = 0; k < 2000; k++)
        id_add(&builder, "/a%04d=1", k);
    assert_int_equal(strlen(builder.id), 1 + 2000 * strlen("/a0000=1"));
    assert_true(text_ends_with(builder.id, "/a1998=1/a1999=1"));
    free(builder.id);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_list_keeps_each_tensor),
        cmocka_unit_test(test_every_argument_is_kept_up_to_the_limit),
        cmocka_unit_test(test_an_id_is_never_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
