/*
 * What a YAML scalar without quotes stands for. The rules are kubectl's, which are YAML 1.1's:
 * `no` is false, and 0644 is octal.
 *
 * The one difference is that a fraction stays text. No field of Kubernetes holds one, so 0.5 can
 * only be a quantity or a string, and as text it is both.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

bool yaml_scalar_is_null(const char *text);

/* A new boolean or integer, or NULL if the scalar is neither. */
json_t *yaml_scalar_resolve(const char *text);

/* Whether some reader, ours or another, would take it for anything but a string. */
bool yaml_scalar_needs_quotes(const char *text);
