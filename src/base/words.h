/* A command line as its words, by a shell's rules for quotes and backslashes. Nothing
 * is expanded. */
#pragma once

#include "base/buf.h"
#include "base/text.h"

/* Returns false if the line ends inside a quote or an escape. */
bool words_split(const char *line, struct arena *arena, struct strings *words);

/* The other way: appends one more word, in quotes if a shell would make anything of it. */
void buf_append_word(struct buf *line, const char *word);
