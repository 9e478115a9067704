#include "base/utf8.h"

/* Sets `*length` to the length that the lead byte announces, and returns how many of those bytes
 * are valid by table 3-7 of the Unicode standard. */
static int agreeing_bytes(const unsigned char *at, int *length) {
    const int lead = *at;
    *length = lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (lead >= 0x80 && (lead < 0xc2 || lead > 0xf4))
        return 0;
    int low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    int high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    int count = 1;
    for (; count < *length && at[count] >= low && at[count] <= high; count++)
        low = 0x80, high = 0xbf;
    return count;
}

char *utf8_mend(char *text) {
    for (char *at = text; *at;) {
        int length;
        const int count = agreeing_bytes((unsigned char *)at, &length);
        if (count == length)
            at += length;
        else if (count > 0 && !at[count])
            *at = '\0';
        else
            *at++ = '?';
    }
    return text;
}
