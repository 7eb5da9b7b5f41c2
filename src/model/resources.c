#include "model/resources.h"

#include <inttypes.h>

#include "base/text.h"

enum quantity_unit resource_unit(const char *name)
{
    return text_equal(name, RESOURCE_CPU) ? IN_MILLI : IN_UNITS;
}

int64_t resources_get(struct resources resources, const char *name)
{
    for (size_t i = 0; i < resources.count; i++) {
        if (text_equal(resources.items[i].name, name))
            return resources.items[i].amount;
    }
    return 0;
}

bool resource_is_bytes(const char *name)
{
    return text_equal(name, RESOURCE_MEMORY) || text_equal(name, RESOURCE_STORAGE) ||
           text_starts_with(name, RESOURCE_HUGEPAGES_PREFIX);
}

void resource_format(struct buf *out, const char *name, int64_t amount)
{
    if (resource_unit(name) == IN_MILLI)
        quantity_format_milli(out, amount);
    else if (resource_is_bytes(name))
        quantity_format_bytes(out, amount);
    else
        buf_printf(out, "%" PRId64, amount);
}
