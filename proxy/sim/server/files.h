/* The files and folders that amrmsim writes. An error names the path. */
#ifndef PROXY_SIM_SERVER_FILES_H
#define PROXY_SIM_SERVER_FILES_H

#include "common/base/bytes.h"
#include "common/base/error.h"

/* Makes a folder and those above it. */
bool files_make_folder(const char *path, struct error *error);

/* Replaces a file in one step, so that a reader never sees half of it. Its mode is 0600. */
bool files_write(const char *path, struct bytes contents, struct error *error);

/* Removes as much of a tree as it can, without following links. */
void files_remove_tree(const char *path);

#endif
