#include "base/json_path.h"

#include <string.h>

#include "base/text.h"

json_t *json_at(const json_t *root, const char *path)
{
    size_t length = strcspn(path, ".");
    json_t *member = json_object_getn(root, path, length);
    return path[length] ? json_at(member, path + length + 1) : member;
}

const char *json_text_at(const json_t *root, const char *path)
{
    return json_string_value(json_at(root, path));
}

json_t *json_find(const json_t *array, const char *key, const char *text)
{
    for (size_t i = 0; text && i < json_array_size(array); i++) {
        json_t *item = json_array_get(array, i);
        if (text_equal(json_string_value(json_object_get(item, key)), text))
            return item;
    }
    return NULL;
}
