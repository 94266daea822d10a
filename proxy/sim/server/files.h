/* The files that amrmsim writes. An error names the path. */
#ifndef PROXY_SIM_SERVER_FILES_H
#define PROXY_SIM_SERVER_FILES_H

#include "common/base/bytes.h"
#include "common/base/error.h"

/* Replaces a file in one step, so that a reader never sees half of it. Its mode is 0600. */
bool files_write(const char *path, struct bytes contents, struct error *error);

#endif
