#include "dialect/disks.h"

#include "base/vec.h"

#define DISKS_MAX 256           /* Each is tried against those of every pod on a node. */
#define CEPH_NAME_BYTES_MAX 256 /* Longer names count as one if they begin alike. */

enum sharing {
    SHARED_FREELY,
    SHARED_TO_READ,
    SHARED_NEVER,
};

static const struct disk_type {
    const char *field, *id_field;
    enum sharing sharing;
    const char *plugin, *driver; /* The CSI driver that has taken it over, if one has. */
} disk_types[] = {
    {"awsElasticBlockStore", "volumeID", SHARED_NEVER, "kubernetes.io/aws-ebs", "ebs.csi.aws.com"},
    {"gcePersistentDisk", "pdName", SHARED_TO_READ, "kubernetes.io/gce-pd",
     "pd.csi.storage.gke.io"},
    {"azureDisk", "diskURI", SHARED_FREELY, "kubernetes.io/azure-disk", "disk.csi.azure.com"},
    {"cinder", "volumeID", SHARED_FREELY, "kubernetes.io/cinder", "cinder.csi.openstack.org"},
    {"portworxVolume", "volumeID", SHARED_FREELY, "kubernetes.io/portworx-volume",
     "pxd.portworx.com"},
    {"iscsi", "iqn", SHARED_TO_READ, NULL, NULL},
    {"rbd", "image", SHARED_TO_READ, NULL, NULL},
};

typedef VEC(struct inline_disk) disk_vec;

static const struct disk_type *type_of(const struct value *volume)
{
    for (size_t i = 0; i < COUNT_OF(disk_types); i++) {
        if (value_get(volume, disk_types[i].field))
            return &disk_types[i];
    }
    return NULL;
}

struct attachable read_attachable(struct decoder *decoder, const struct value *spec)
{
    const struct disk_type *type = type_of(spec);
    const struct value *source = read_object(decoder, spec, type ? type->field : "csi");
    if (type) {
        decoder_note(decoder, type->field);
        return (struct attachable){type->driver, read_text(decoder, source, type->id_field, ""),
                                   type->plugin};
    }
    const char *driver = read_text(decoder, source, "driver", NULL);
    return (struct attachable){driver, .handle = read_text(decoder, source, "volumeHandle", "")};
}

struct attachable provisioner_attachable(const char *provisioner)
{
    for (size_t i = 0; provisioner && i < COUNT_OF(disk_types); i++) {
        if (text_equal(provisioner, disk_types[i].plugin))
            return (struct attachable){disk_types[i].driver, .plugin = provisioner};
    }
    return (struct attachable){.driver = provisioner};
}

static void add_disk(struct decoder *decoder, const struct value *volume,
                     const struct disk_type *type, disk_vec *disks)
{
    const struct value *source = value_get(volume, type->field);
    struct inline_disk disk = {.attachable = read_attachable(decoder, volume)};
    disk.read_only = read_bool(decoder, source, "readOnly") && type->sharing == SHARED_TO_READ;
    if (type->sharing != SHARED_FREELY)
        disk.id = arena_printf(&decoder->arena, "%s %s", type->field, disk.attachable.handle);

    /* Two Ceph images are the same if they have a monitor in common, so each monitor is a disk. */
    struct strings monitors = read_strings(decoder, source, "monitors");
    const char *pool = read_text(decoder, source, "pool", "rbd");
    const char *image = disk.id;
    for (size_t i = 0; i < monitors.count && disks->count <= DISKS_MAX; i++) {
        disk.id = arena_printf(&decoder->arena, "%.*s in %.*s at %s", CEPH_NAME_BYTES_MAX,
                               text_or(image, ""), CEPH_NAME_BYTES_MAX, pool, monitors.items[i]);
        VEC_PUSH(disks, disk);
    }
    if (!monitors.count)
        VEC_PUSH(disks, disk);
}

void read_inline_disks(struct decoder *decoder, const struct value *spec, struct shape *shape)
{
    disk_vec disks = {0};
    VALUE_FOR_EACH (volume, value_get(spec, "volumes")) {
        if (type_of(volume))
            add_disk(decoder, volume, type_of(volume), &disks);
    }
    if (disks.count > DISKS_MAX) {
        shape_leave_out(shape, decoder_complaint(decoder, value_get(spec, "volumes"),
                                                 "has more than %d inline disks and Ceph monitors",
                                                 DISKS_MAX));
        disks.count = DISKS_MAX;
    }
    decoder_note(decoder, NULL);
    shape->disks = ARENA_COPY(&decoder->arena, &disks);
    shape->disk_count = disks.count;
    VEC_FREE(&disks);
}
