/* For each field that the row has, a byte with the field's number and then its value. A text ends
 * with a zero, times start with their count, and JSON is kept as text. FIELD_END comes last,
 * followed by the row's `other`. */
#include "results/packed_row.h"

#include <stdlib.h>
#include <string.h>

static void pack_text(const char *text, FILE *to) {
    fwrite(text, 1, strlen(text) + 1, to);
}

static void pack_json(const json_t *value, FILE *to) {
    if (value)
        json_dumpf(value, to, JSON_COMPACT);
    fputc('\0', to);
}

static void pack_member(const row_field_def *def, const void *member, FILE *to) {
    if (def->type == ROW_TEXT) {
        pack_text(*(const row_TEXT *)member, to);
    } else if (def->type == ROW_NAMES) {
        pack_json(*(const row_NAMES *)member, to);
    } else if (def->type == ROW_TIMES) {
        const time_list *times = member;
        fwrite(&times->count, sizeof times->count, 1, to);
        fwrite(times->values, sizeof *times->values, times->count, to);
    } else {
        fwrite(member, def->size, 1, to);
    }
}

packed_row *row_pack(const result_row *row) {
    char *bytes;
    size_t size;
    FILE *to = must(open_memstream(&bytes, &size));
    for (row_field field = FIELD_NONE + 1; field < FIELD_END; field++) {
        if (!row_has(row, field))
            continue;
        fputc((int)field, to);
        pack_member(&row_field_defs[field], (const char *)row + row_field_defs[field].offset, to);
    }
    fputc(FIELD_END, to);
    pack_json(row->other, to);
    must(!ferror(to) && fclose(to) == 0 ? bytes : NULL);
    /* The stream's buffer was large, and shrinking it in place would leave a gap after each row. */
    packed_row *packed = memcpy(must(malloc(size)), bytes, size);
    free(bytes);
    return packed;
}

static json_t *unpack_json(const char *text) {
    return *text ? must(json_loads(text, 0, NULL)) : NULL;
}

/* Returns the number of bytes that the value took. */
static size_t unpack_member(const row_field_def *def, void *member, const char *at) {
    if (def->type == ROW_TEXT) {
        row_set_text(member, at);
        return strlen(at) + 1;
    }
    if (def->type == ROW_NAMES) {
        *(row_NAMES *)member = unpack_json(at);
        return strlen(at) + 1;
    }
    if (def->type == ROW_TIMES) {
        time_list *times = member;
        memcpy(&times->count, at, sizeof times->count);
        const size_t bytes = times->count * sizeof *times->values;
        times->values = memcpy(must(malloc(bytes)), at + sizeof times->count, bytes);
        return sizeof times->count + bytes;
    }
    memcpy(member, at, def->size);
    return def->size;
}

result_row row_unpack(const packed_row *packed) {
    _Static_assert(FIELD_END < 256, "a field's number must fit in a byte");
    result_row row = row_empty();
    const char *at = (const char *)packed;
    for (row_field field; (field = (unsigned char)*at++) != FIELD_END;)
        at +=
            unpack_member(&row_field_defs[field], (char *)&row + row_field_defs[field].offset, at);
    row.other = unpack_json(at);
    return row;
}
