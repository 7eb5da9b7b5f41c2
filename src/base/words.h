/* A command line as its words, by a shell's rules for quotes and backslashes. Nothing is expanded.
 */
#pragma once

#include "base/text.h"

/* Returns false if the line ends inside a quote or an escape. */
bool words_split(const char *line, struct arena *arena, struct strings *words);
