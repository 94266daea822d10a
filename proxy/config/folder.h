/* The folders that a program keeps for itself. */
#ifndef PROXY_CONFIG_FOLDER_H
#define PROXY_CONFIG_FOLDER_H

#include "common/base/error.h"

/* Creates a folder with mode 0700, and its missing parents. One that is there stays as it is. */
bool folder_make(const char *path, struct error *error);

/* Removes as much of a tree as it can, without following links. */
void folder_remove(const char *path);

#endif
