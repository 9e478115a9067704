#include "model/row.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/utf8.h"

const row_field_def row_field_defs[FIELD_END] = {
#define ROW_DEFINITION(type, member, ...)                                                      \
    [FIELD_##member] = {ROW_##type, #member, offsetof(result_row, member), sizeof(row_##type), \
                        __VA_ARGS__},
    ROW_FIELDS(ROW_DEFINITION)
#undef ROW_DEFINITION
};

#define FOR_EACH_FIELD(field) for (row_field field = FIELD_NONE + 1; field < FIELD_END; field++)
/* The member of `row` for `field`, whose type is row_TYPE. */
#define MEMBER(TYPE, row, field) (*(row_##TYPE *)((char *)(row) + row_field_defs[field].offset))

const char *status_name(cell_status status) {
    static const char *const names[STATUS_COUNT] = {"ok",      "wrong",       "crashed",
                                                    "timeout", "unsupported", "skipped"};
    return names[status];
}

/* An empty text is a constant. Any other belongs to its row. */
void row_set_text(const char **field, const char *text) {
    char *copy = *text ? utf8_mend(must(strdup(text))) : NULL;
    if (*field && **field)
        free((char *)*field);
    *field = "";
    if (copy && *copy)
        *field = copy;
    else
        free(copy);
}

void row_set_times(time_list *field, const double *values, size_t count) {
    double *copy = count ? memcpy(zeroed(count, sizeof *copy), values, count * sizeof *copy) : NULL;
    free(field->values);
    *field = (time_list){copy, count};
}

void row_clear(result_row *row, row_field field) {
    switch (row_field_defs[field].type) {
    case ROW_TEXT:
        row_set_text(&MEMBER(TEXT, row, field), "");
        break;
    case ROW_REAL:
    case ROW_WHOLE:
        MEMBER(REAL, row, field) = NAN;
        break;
    case ROW_INT:
        MEMBER(INT, row, field) = row_field_defs[field].least - 1;
        break;
    case ROW_FLAG:
        MEMBER(FLAG, row, field) = false;
        break;
    case ROW_STATUS:
        MEMBER(STATUS, row, field) = STATUS_COUNT;
        break;
    case ROW_TIMES:
        row_set_times(&MEMBER(TIMES, row, field), NULL, 0);
        break;
    case ROW_NAMES:
        json_decref(MEMBER(NAMES, row, field));
        MEMBER(NAMES, row, field) = NULL;
        break;
    }
}

void row_free(result_row *row) {
    FOR_EACH_FIELD (field)
        row_clear(row, field);
    json_decref(row->other);
    row->other = NULL;
}

result_row row_empty(void) {
    result_row row = {0};
    row_free(&row);
    return row;
}

result_row row_copy(const result_row *row) {
    result_row copy = *row;
    FOR_EACH_FIELD (field) {
        const row_type type = row_field_defs[field].type;
        if (type == ROW_TEXT) {
            MEMBER(TEXT, &copy, field) = "";
            row_set_text(&MEMBER(TEXT, &copy, field), MEMBER(TEXT, row, field));
        } else if (type == ROW_TIMES) {
            const time_list times = MEMBER(TIMES, row, field);
            MEMBER(TIMES, &copy, field) = (time_list){0};
            row_set_times(&MEMBER(TIMES, &copy, field), times.values, times.count);
        } else if (type == ROW_NAMES) {
            json_incref(MEMBER(NAMES, row, field));
        }
    }
    copy.other = json_copy(row->other);
    return copy;
}

bool row_has(const result_row *row, row_field field) {
    switch (row_field_defs[field].type) {
    case ROW_TEXT:
        return *MEMBER(TEXT, row, field);
    case ROW_REAL:
    case ROW_WHOLE:
        return !isnan(MEMBER(REAL, row, field));
    case ROW_INT:
        return MEMBER(INT, row, field) >= row_field_defs[field].least;
    case ROW_FLAG:
        return MEMBER(FLAG, row, field);
    case ROW_STATUS:
        return MEMBER(STATUS, row, field) != STATUS_COUNT;
    case ROW_TIMES:
        return MEMBER(TIMES, row, field).count > 0;
    case ROW_NAMES:
        return MEMBER(NAMES, row, field);
    }
    return false;
}

const char *row_key(row_field field) {
    return row_field_defs[field].key ? row_field_defs[field].key : row_field_defs[field].member;
}

/* Writing */

static json_t *number_to_json(double value, bool whole) {
    if (whole && value == rint(value) && fabs(value) < 0x1p63)
        return json_integer((json_int_t)value);
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *times_to_json(time_list times) {
    json_t *list = json_array();
    for (size_t k = 0; k < times.count; k++)
        json_array_append_new(list, number_to_json(times.values[k], false));
    return list;
}

json_t *row_value(const result_row *row, row_field field) {
    const row_field_def *def = &row_field_defs[field];
    if (!row_has(row, field) && !(def->required && def->type == ROW_TEXT)) {
        if (!def->with || !row_has(row, def->with))
            return NULL;
        return def->type == ROW_FLAG ? json_false() : json_null();
    }
    switch (def->type) {
    case ROW_TEXT:
        return json_string_nocheck(MEMBER(TEXT, row, field));
    case ROW_REAL:
    case ROW_WHOLE:
        return number_to_json(MEMBER(REAL, row, field), def->type == ROW_WHOLE);
    case ROW_INT:
        return json_integer(MEMBER(INT, row, field));
    case ROW_FLAG:
        return json_true();
    case ROW_STATUS:
        return json_string(status_name(MEMBER(STATUS, row, field)));
    case ROW_TIMES:
        return times_to_json(MEMBER(TIMES, row, field));
    case ROW_NAMES:
        return json_incref(MEMBER(NAMES, row, field));
    }
    return NULL;
}

json_t *row_to_json(const result_row *row) {
    json_t *line = json_pack("{ss}", "type", "result");
    FOR_EACH_FIELD (field)
        json_object_set_new_nocheck(line, row_key(field), row_value(row, field));
    json_object_update_missing(line, row->other);
    return line;
}

/* Reading */

/* Lines mostly have the table's order, so the search starts after the previous member's field. */
static row_field field_named(const char *key, row_field previous) {
    for (int step = 0; step < FIELD_END - 1; step++) {
        const row_field field = 1 + (previous + step) % (FIELD_END - 1);
        if (strcmp(row_key(field), key) == 0)
            return field;
    }
    return FIELD_NONE;
}

static bool read_number(result_row *row, row_field field, const json_t *value, fault *why) {
    const row_field_def *def = &row_field_defs[field];
    const double number = json_number_value(value);
    if (!json_is_number(value))
        return REFUSE(why, "'%s' must be a number", row_key(field));
    if ((def->not_negative || def->type == ROW_INT) && number < def->least)
        return REFUSE(why, "'%s' must be at least %d", row_key(field), def->least);
    if (def->type == ROW_INT && (number != rint(number) || number > INT_MAX))
        return REFUSE(why, "'%s' must be a whole number up to %d", row_key(field), INT_MAX);
    if (def->type == ROW_INT)
        MEMBER(INT, row, field) = (int)number;
    else
        MEMBER(REAL, row, field) = number;
    return true;
}

static bool read_status(cell_status *status, const char *name, fault *why) {
    lookup search = lookup_start(name);
    for (*status = 0; *status < STATUS_COUNT; ++*status)
        if (lookup_matches(&search, status_name(*status)))
            return true;
    return lookup_refuse(&search, "status", why);
}

static bool read_times(time_list *times, const json_t *list) {
    *times = (time_list){zeroed(json_array_size(list), sizeof(double)), json_array_size(list)};
    bool valid = json_is_array(list);
    for (size_t k = 0; k < times->count; k++) {
        times->values[k] = json_number_value(json_array_get(list, k));
        valid &= times->values[k] > 0;
    }
    return valid;
}

static bool read_value(result_row *row, row_field field, json_t *value, fault *why) {
    const row_type type = row_field_defs[field].type;
    row_clear(row, field);
    if ((type == ROW_TEXT || type == ROW_STATUS) && !json_is_string(value))
        return REFUSE(why, "'%s' must be text", row_key(field));
    switch (type) {
    case ROW_TEXT:
        row_set_text(&MEMBER(TEXT, row, field), json_string_value(value));
        return true;
    case ROW_REAL:
    case ROW_WHOLE:
    case ROW_INT:
        return read_number(row, field, value, why);
    case ROW_FLAG:
        MEMBER(FLAG, row, field) = json_is_true(value);
        return json_is_boolean(value) || REFUSE(why, "'%s' must be true or false", row_key(field));
    case ROW_STATUS:
        return read_status(&MEMBER(STATUS, row, field), json_string_value(value), why);
    case ROW_TIMES:
        return read_times(&MEMBER(TIMES, row, field), value) ||
               REFUSE(why, "'%s' must hold positive numbers", row_key(field));
    case ROW_NAMES:
        MEMBER(NAMES, row, field) = json_is_array(value) ? json_incref(value) : NULL;
        return json_is_array(value) || REFUSE(why, "'%s' must be a list", row_key(field));
    }
    return false;
}

/* A member goes to `other` if it is unknown, or if its field would not write it back, as with null,
 * false or "". */
static bool read_members(result_row *row, const json_t *object, fault *why) {
    row_field previous = FIELD_NONE;
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        if (strcmp(key, "type") == 0)
            continue;
        const row_field field = field_named(key, previous);
        previous = field ? field : previous;
        if (field && (row_field_defs[field].derived || row_has(row, field)))
            continue;
        if (field && !json_is_null(value) && !read_value(row, field, value, why))
            return false;
        if (!field || !row_has(row, field)) {
            row->other = row->other ? row->other : json_object();
            json_object_set_nocheck(row->other, key, value);
        }
    }
    return true;
}

bool row_from_json(result_row *row, const json_t *line, fault *why) {
    *row = row_empty();
    if (!read_members(row, line, why))
        return false;
    FOR_EACH_FIELD (field)
        if (row_field_defs[field].required && !row_has(row, field) &&
            !json_is_string(json_object_get(line, row_key(field))))
            return REFUSE(why, "the result has no '%s'", row_key(field));
    return !row_ok(row) || row->median_ns > 0 ||
           REFUSE(why, "a result that is ok needs a positive '%s'", row_key(FIELD_median_ns));
}

void row_add_missing(result_row *row, const json_t *object) {
    fault unused; /* the command's own objects are valid */
    read_members(row, object, &unused);
}

/* Settings and lists */

run_setting row_setting_of(const result_row *row) {
    return (run_setting){*row->device ? row->device : "cpu", row->threads, row->cold};
}

bool setting_equal(run_setting a, run_setting b) {
    return a.threads == b.threads && a.cold == b.cold && strcmp(a.device, b.device) == 0;
}

char *setting_text(run_setting setting) {
    const bool on_cpu = strcmp(setting.device, "cpu") == 0;
    return text_format("%s%s%d thread%s%s", on_cpu ? "" : setting.device, on_cpu ? "" : ", ",
                       setting.threads, setting.threads == 1 ? "" : "s",
                       setting.cold ? ", cold" : "");
}

void setting_put(json_t *object, run_setting setting) {
    json_object_set_new(object, row_key(FIELD_threads), json_integer(setting.threads));
    json_object_set_new(object, row_key(FIELD_device), json_string(setting.device));
    json_object_set_new(object, row_key(FIELD_cold), json_boolean(setting.cold));
}

void row_list_free(row_list *list) {
    FOR_EACH_ROW (row, list)
        row_free(row);
    free(list->rows);
    *list = (row_list){0};
}
