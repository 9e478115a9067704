#include "base/controls.h"

#include <string.h>

size_t control_length(const char *text) {
    const unsigned char *at = (const unsigned char *)text;
    if (at[0] == 0xc2) /* U+0080 to U+009F */
        return at[1] >= 0x80 && at[1] <= 0x9f ? 2 : 0;
    if (at[0] == 0xe2 && at[1] == 0x80) /* U+202A to U+202E */
        return at[2] >= 0xaa && at[2] <= 0xae ? 3 : 0;
    if (at[0] == 0xe2 && at[1] == 0x81) /* U+2066 to U+2069 */
        return at[2] >= 0xa6 && at[2] <= 0xa9 ? 3 : 0;
    return (at[0] > 0 && at[0] < ' ') || at[0] == 0x7f;
}

/* Writes many characters per call, because stderr is unbuffered. */
void printable_put(const char *text, const char *kept, FILE *to) {
    while (*text) {
        size_t run = 0;
        while (text[run] && (!control_length(text + run) || strchr(kept, text[run])))
            run++;
        fwrite(text, 1, run, to);
        if (text[run])
            fputc(' ', to);
        text += run + control_length(text + run);
    }
}
