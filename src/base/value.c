#include "base/value.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

const struct value *value_first(const struct value *container)
{
    return container && container->count ? container + 1 : NULL;
}

const struct value *value_parent(const struct value *child)
{
    return child - child->parent;
}

const struct value *value_next(const struct value *child)
{
    const struct value *container = value_parent(child);
    const struct value *next = child + child->span;
    return next < container + container->span ? next : NULL;
}

size_t value_count(const struct value *container)
{
    return container ? container->count : 0;
}

size_t value_span(const struct value *value)
{
    return value ? value->span : 0;
}

bool value_is(const struct value *value, enum value_type type)
{
    return value && value->type == type;
}

const struct value *value_get(const struct value *object, const char *key)
{
    if (!key || !value_is(object, VALUE_OBJECT))
        return NULL;
    VALUE_FOR_EACH (member, object) {
        if (member->key[0] == key[0] && strcmp(member->key, key) == 0)
            return member->type == VALUE_NULL ? NULL : member;
    }
    return NULL;
}

const struct value *value_get_any_case(const struct value *object, const char *key)
{
    VALUE_FOR_EACH (member, value_is(object, VALUE_OBJECT) ? object : NULL) {
        if (member->type != VALUE_NULL && strcasecmp(member->key, key) == 0)
            return member;
    }
    return NULL;
}

const char *value_get_text(const struct value *object, const char *key)
{
    const struct value *member = value_get(object, key);
    return member ? member->text : NULL;
}

const struct value *value_find(const struct value *array, const char *key, const char *text)
{
    VALUE_FOR_EACH (item, array) {
        if (text_equal(value_get_text(item, key), text))
            return item;
    }
    return NULL;
}

bool value_to_bool(const struct value *value, bool *out)
{
    static const char *const spellings[][2] = {
        {"false", "true"}, {"no", "yes"}, {"off", "on"}, {"n", "y"}};
    if (!value || !value->text)
        return false;
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        *out = strcasecmp(value->text, spellings[i][true]) == 0;
        if (*out || strcasecmp(value->text, spellings[i][false]) == 0)
            return true;
    }
    return false;
}

void value_path(const struct value *root, const struct value *value, struct buf *out)
{
    for (const struct value *at = root; at != value;) {
        const struct value *child = at + 1;
        size_t index = 0;
        for (; value >= child + child->span; child += child->span)
            index++;
        if (!child->key)
            buf_printf(out, "[%zu]", index);
        else if (strpbrk(child->key, "./"))
            buf_printf(out, "[%s]", child->key);
        else
            buf_printf(out, "%s%s", at == root ? "" : ".", child->key);
        at = child;
    }
}
