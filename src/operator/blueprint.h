/* The files of operands/, which are built in. */
#pragma once

#include <jansson.h>

/* A new mapping of `defaults`, `imageVariables`, `parts` and `operands`, from all the files. */
json_t *blueprint_load(void);
