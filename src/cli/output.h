/* The forms in which top, why and doctor print. */
#pragma once

#include "base/json.h"
#include "cli/flags.h"

enum output {
    OUTPUT_TEXT,
    OUTPUT_WIDE,
    OUTPUT_JSON,
    OUTPUT_YAML,
};

struct flag output_flag(const char **name);

/* `name` may be NULL. Prints any complaint. */
enum exit_status output_choose(const char *command, const char *name, enum output *output);

static inline bool output_is_for_programs(enum output output)
{
    return output == OUTPUT_JSON || output == OUTPUT_YAML;
}

/* For one of those. Consumes the tree. */
void output_append_new(struct buf *out, enum output output, json_t *tree);
