/* Any ClusterPolicy, NVIDIADrivers, nodes and pods, through the operator's reconcilers. */
#include "base/yaml.h"
#include "daemon/charters.h"
#include "fuzz.h"
#include "operator/blueprint.h"
#include "operator/settings.h"

static char *no_variable(const char *name)
{
    (void)name;
    return NULL;
}

static bool is_small(void *context, const struct value *root, struct err *err)
{
    (void)context, (void)err;
    return root->span <= FUZZ_VALUES_MAX;
}

void fuzz_operator(const struct buf *sample)
{
    static struct operand_settings operands = {"gpus", "allot", .variable = no_variable};
    const struct control_settings settings = {.operands = &operands};
    struct err err;
    if (!operands.blueprint)
        operands.blueprint = blueprint_load();
    if (yaml_read(sample->bytes, sample->length, is_small, NULL, &err))
        check_rounds(sample, &operator_charter, &settings);
}
