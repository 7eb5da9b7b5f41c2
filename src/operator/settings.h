/* What the operator is told when it starts. */
#pragma once

#include <jansson.h>

struct operand_settings {
    const char *ns;
    const char *own_image;
    char *(*variable)(const char *name); /* As getenv(). */
    json_t *blueprint;                   /* See blueprint.h. */
};
