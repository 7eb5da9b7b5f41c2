/* Command-line flags from a table, which also gives the help text. */
#pragma once

#include "base/text.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
};

/* Exactly one of the four targets is set. */
struct flag {
    const char *name;    /* Without its dashes. */
    const char *operand; /* What the help calls its value; NULL for a switch. */
    const char *help;
    char letter; /* Of its short form, or 0. */

    bool *on;
    const char **text;
    struct strings *list; /* For a flag that may be repeated. */
    int64_t *number;
    int64_t least, most;
};

struct command {
    const char *name, *synopsis, *description, *examples;
    const struct flag *flags;
    size_t flag_count;
};

/*
 * Fills in the flags' targets and `operands`; lists live in the arena. Returns false if the
 * program should exit with `*status`, having printed the help or a complaint.
 */
bool flags_parse(const struct command *command, struct strings arguments, struct arena *arena,
                 struct strings *operands, enum exit_status *status);

/* Prints a complaint and where to find help. Returns EXIT_USAGE. `command` may be empty. */
enum exit_status usage_error(const char *command, const char *format, ...) PRINTF_LIKE(2);
