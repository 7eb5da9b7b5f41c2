/* A peer's configuration, be it the bare file or the ConfigMap that holds it. */
#pragma once

#include "base/yaml.h"

struct config_form {
    const char *config_map_key;
    const char *usual_keys; /* For a message: "nvidia and vendors". */
};

/* Calls `sink` with each mapping. A text with none fails, as a failed export leaves it so. */
bool config_file_read(const char *text, struct config_form form, yaml_sink *sink, void *context,
                      struct err *err);
