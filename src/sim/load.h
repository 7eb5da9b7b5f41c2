/* Finds and reads the files of a simulation. */
#pragma once

#include "sim/input.h"

/*
 * `path` is a file, "-" for standard input, or a folder whose .yaml, .yml and .json files are
 * read in name order, subfolders included. Failures are noted in the input.
 */
void load_path(struct input *input, const char *path);

/* By its spelling alone: "-", or a name with one of those endings. */
bool looks_like_input(const char *argument);
