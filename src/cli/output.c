#include "cli/output.h"

#include <stdlib.h>

#include "base/yaml_writer.h"

#define INDENT 2
#define REAL_DIGITS 6

struct flag output_flag(const char **name)
{
    return (struct flag){"output", "FORMAT", "text (default), wide, json or yaml.", 'o',
                         .text = name};
}

enum exit_status output_choose(const char *command, const char *name, enum output *output)
{
    static const char *const names[] = {
        [OUTPUT_TEXT] = "text",
        [OUTPUT_WIDE] = "wide",
        [OUTPUT_JSON] = "json",
        [OUTPUT_YAML] = "yaml",
    };
    size_t index = strings_index(STRINGS_OF(names), text_or(name, names[OUTPUT_TEXT]));
    if (index == COUNT_OF(names))
        return usage_error(command, "--output: %s is none of text, wide, json and yaml",
                           text_excerpt(name).text);
    *output = (enum output)index;
    return EXIT_DONE;
}

void output_append_new(struct buf *out, enum output output, json_t *tree)
{
    if (output == OUTPUT_YAML) {
        yaml_append_new(out, tree);
        return;
    }
    char *text = json_dumps(tree, JSON_INDENT(INDENT) | JSON_REAL_PRECISION(REAL_DIGITS));
    CHECK(text);
    buf_printf(out, "%s\n", text);
    free(text);
    json_decref(tree);
}
