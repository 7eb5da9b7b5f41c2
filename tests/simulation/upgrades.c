#include "simulation/upgrades.h"

#include "base/text.h"
#include "simulation/admins.h"

#define PERCENT 100

const char *upgrade_label_of(const json_t *node)
{
    return text_or(label_of(node, "nvidia.com/gpu-driver-upgrade-state"), "");
}

bool is_upgrading(const json_t *node)
{
    static const char *const others[] = {"", "upgrade-done", "upgrade-required"};
    return !strings_contain(STRINGS_OF(others), upgrade_label_of(node));
}

bool has_failed_upgrade(const json_t *node)
{
    return text_equal(upgrade_label_of(node), "upgrade-failed");
}

bool wants_driver(const json_t *node)
{
    return label_of(node, HARDWARE_LABEL) && !text_equal(label_of(node, DRIVER_LABEL), "false");
}

bool is_cordoned(const json_t *node)
{
    return json_is_true(member(node, "spec", "unschedulable"));
}

bool is_down(const json_t *node)
{
    return condition_of(node, "Ready") && !is_ready(node);
}

int64_t places_allowed(struct store *store, int64_t nodes)
{
    int64_t most =
        json_integer_value(json_object_get(upgrade_policy(store), "maxParallelUpgrades"));
    return most ? most : nodes;
}

int64_t outages_allowed(struct store *store, int64_t nodes)
{
    json_t *most = json_object_get(upgrade_policy(store), "maxUnavailable");
    if (json_is_integer(most))
        return json_integer_value(most);
    return (nodes * strtoll(json_string_value(most), NULL, 10) + PERCENT - 1) / PERCENT;
}
