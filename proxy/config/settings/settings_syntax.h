/* Refuses what libconfig would take badly. At a comment or a string that is never closed it drops
 * the rest in silence, it leaks a string that is out of place, and an included file would escape
 * the limit of size. */
#ifndef PROXY_CONFIG_SETTINGS_SETTINGS_SYNTAX_H
#define PROXY_CONFIG_SETTINGS_SETTINGS_SYNTAX_H

#include "common/base/error.h"

/* `text` ends in a newline. Its no-break spaces outside strings become plain ones. Fails with a
 * message that names `path`, the line and the cause. */
bool settings_syntax_check(char *text, const char *path, struct error *error);

#endif
