#include "report/formats/template.h"

#include <string.h>

#include "base/embedded.h"
#include "base/short_text.h"

extern const embedded_file embedded_page[];

static const embedded_file *page_file(const char *name) {
    const embedded_file *file = embedded_page;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    return file;
}

static void put_as_text(const embedded_file *file, FILE *to) {
    for (const unsigned char *at = file->bytes; at < file->bytes + file->size; at++)
        fprintf(to, *at == '<' || *at == '&' ? "&#%d;" : "%c", *at);
}

void template_write(const char *page, template_filler *fill, const void *context, FILE *to) {
    const embedded_file *source = page_file(page);
    const char *at = (const char *)source->bytes, *end = at + source->size, *marker;
    while ((marker = memmem(at, (size_t)(end - at), "{{", 2))) {
        const char *close = memchr(marker, '}', (size_t)(end - marker));
        const short_text name = text_short("%.*s", (int)(close - marker - 2), marker + 2);
        const embedded_file *file = page_file(name.text);
        fwrite(at, 1, (size_t)(marker - at), to);
        if (!file->name)
            fill(name.text, context, to);
        else if (strcmp(name.text, "licence") == 0)
            put_as_text(file, to);
        else
            fwrite(file->bytes, 1, file->size, to);
        at = close + 2;
    }
    fwrite(at, 1, (size_t)(end - at), to);
}
