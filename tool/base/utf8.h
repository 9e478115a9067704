/* Text that should be UTF-8, but may come from anywhere or have been cut to fit a buffer. */
#ifndef TOOL_UTF8_H
#define TOOL_UTF8_H

/* In place: drops a last character that was cut short, and turns each other byte that is no part of
 * a character into '?'. Returns `text`. It allocates nothing. */
char *utf8_mend(char *text);

#endif
