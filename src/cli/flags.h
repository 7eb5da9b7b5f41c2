/* Command-line flags from a table, which also gives the help text. */
#pragma once

#include "base/buf.h"
#include "base/text.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
};

/* One of the targets is set. `moot` may join another, for a flag that is not always heeded. */
struct flag {
    const char *name;    /* Without its dashes. */
    const char *operand; /* What the help calls its value; NULL for a switch. */
    const char *help;    /* NULL leaves it out of the help. */
    char letter;         /* Of its short form, or 0. */

    bool may_be_empty; /* An empty value is then as good as no flag. */
    bool keeps_empty;  /* An empty value is then stored like any other. */

    bool *on;
    const char **text; /* For a switch, some spelling of true or false. */
    struct buf *moot;  /* For a flag that does nothing; lists its name. */
    int64_t *duration_ms;
    struct strings *list; /* For a flag that may be repeated. */
    int64_t *number;
    int64_t least, most;
};

struct flags {
    const struct flag *items;
    size_t count;
};

#define FLAGS_COPY(arena, array)                                                                   \
    ((struct flags){arena_copy(arena, array, COUNT_OF(array), sizeof(struct flag)),                \
                    COUNT_OF(array)})

struct flags flags_join(struct flags first, struct flags second, struct arena *arena);

/* Flags that are accepted and do nothing. Those that are given are listed in `moot`. */
struct flags flags_moot(struct strings switches, struct strings values, struct buf *moot,
                        struct arena *arena);

struct command {
    const char *name, *synopsis, *description, *examples;
    struct flags flags;
};

/*
 * Fills in the flags' targets and `operands`; lists live in the arena. Returns false if the
 * program should exit with `*status`, having printed the help or a complaint.
 */
bool flags_parse(const struct command *command, struct strings arguments, struct arena *arena,
                 struct strings *operands, enum exit_status *status);

/* Prints a complaint and where to find help. Returns EXIT_USAGE. `command` may be empty. */
enum exit_status usage_error(const char *command, const char *format, ...) PRINTF_LIKE(2);
