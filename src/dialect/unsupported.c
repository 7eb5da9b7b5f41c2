#include "dialect/unsupported.h"

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"

static void refuse(struct decoder *decoder, const struct value *value, const char *what,
                   struct shape *shape)
{
    if (!value || (value->type == VALUE_ARRAY && !value->count))
        return;
    shape_refuse(shape, WAIT_UNSUPPORTED,
                 decoder_complaint(decoder, value,
                                   "is a constraint that allot cannot evaluate (%s); remove it, or "
                                   "give the pod to another scheduler",
                                   what));
}

static void refuse_host_ports(struct decoder *decoder, const struct value *spec,
                              struct containers containers, struct shape *shape)
{
    const char *key = read_bool(decoder, spec, "hostNetwork") ? "containerPort" : "hostPort";
    for (size_t i = 0; i < containers.count; i++) {
        VALUE_FOR_EACH (port, value_get(containers.items[i].value, "ports")) {
            if (!text_equal(value_get_text(port, key), "0"))
                refuse(decoder, value_get(port, key), "host port", shape);
        }
    }
}

static void refuse_volumes(struct decoder *decoder, const struct value *spec, struct shape *shape)
{
    static const char *const attached[] = {
        "persistentVolumeClaim", "ephemeral", "awsElasticBlockStore", "azureDisk",     "cinder",
        "gcePersistentDisk",     "iscsi",     "portworxVolume",       "vsphereVolume", "rbd",
    };
    VALUE_FOR_EACH (volume, value_get(spec, "volumes")) {
        for (size_t i = 0; i < COUNT_OF(attached); i++)
            refuse(decoder, value_get(volume, attached[i]), "persistent volume", shape);
    }
}

void refuse_unsupported(struct decoder *decoder, const struct value *spec,
                        struct containers containers, struct shape *shape)
{
    const struct value *affinity = value_get(spec, "affinity");
    refuse(decoder, value_get(value_get(affinity, "podAffinity"), REQUIRED), "pod affinity", shape);
    refuse(decoder, value_get(value_get(affinity, "podAntiAffinity"), REQUIRED),
           "pod anti-affinity", shape);
    refuse(decoder,
           value_find(value_get(spec, "topologySpreadConstraints"), "whenUnsatisfiable",
                      "DoNotSchedule"),
           "topology spread", shape);
    refuse(decoder, value_get(spec, "resourceClaims"), "dynamic resource allocation", shape);
    refuse_host_ports(decoder, spec, containers, shape);
    refuse_volumes(decoder, spec, shape);
}
