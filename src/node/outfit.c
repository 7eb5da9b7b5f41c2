#include "node/outfit.h"

#include <stdio.h>
#include <unistd.h>

#include "base/number.h"
#include "base/quantity.h"

#define VISIBLE_VARIABLE "NVIDIA_VISIBLE_DEVICES"
#define DEVICE_MOUNTS_FOLDER "/var/run/nvidia-container-devices"
#define NEIGHBOURS_FILE "neighbours"

struct draft {
    const struct outfitter *outfitter;
    const struct settings *settings;
    struct arena *arena;
    VEC(Kubelet__Pair *) env, annotations;
    VEC(Kubelet__Mount *) mounts;
    VEC(Kubelet__DeviceFile *) device_files;
    VEC(Kubelet__CdiDevice *) cdi_devices;
    VEC(struct ware) wares;
};

static Kubelet__Pair *make_pair(struct draft *draft, const char *key, const char *value)
{
    Kubelet__Pair pair = KUBELET__PAIR__INIT;
    pair.key = arena_strdup(draft->arena, key);
    pair.value = arena_strdup(draft->arena, value);
    return arena_copy(draft->arena, &pair, 1, sizeof pair);
}

static void set_variable(struct draft *draft, const char *name, const char *value)
{
    VEC_PUSH(&draft->env, make_pair(draft, name, value));
}

static void set_number(struct draft *draft, const char *name, int64_t number)
{
    set_variable(draft, name, arena_printf(draft->arena, "%jd", (intmax_t)number));
}

static void add_mount(struct draft *draft, const char *inside, const char *outside, bool read_only)
{
    Kubelet__Mount mount = KUBELET__MOUNT__INIT;
    mount.container_path = arena_strdup(draft->arena, inside);
    mount.host_path = arena_strdup(draft->arena, outside);
    mount.read_only = read_only;
    VEC_PUSH(&draft->mounts, arena_copy(draft->arena, &mount, 1, sizeof mount));
}

static void add_device_file(struct draft *draft, const char *path)
{
    Kubelet__DeviceFile file = KUBELET__DEVICE_FILE__INIT;
    file.container_path = file.host_path = arena_strdup(draft->arena, path);
    file.permissions = "rw";
    if (access(file.host_path, F_OK) == 0)
        VEC_PUSH(&draft->device_files, arena_copy(draft->arena, &file, 1, sizeof file));
}

static void add_ware(struct draft *draft, struct ware ware)
{
    for (size_t i = 0; i < draft->wares.count; i++) {
        if (text_equal(draft->wares.items[i].uuid, ware.uuid))
            return;
    }
    VEC_PUSH(&draft->wares, ware);
}

/* An instance has no index that stays the same, so it always goes by its UUID. */
static const char *name_of(struct draft *draft, const struct ware *ware)
{
    return draft->settings->names_by_index && !ware->instance
               ? arena_printf(draft->arena, "%jd", (intmax_t)ware->gpu->index)
               : ware->uuid;
}

static bool goes(const struct draft *draft, enum handover_way way)
{
    return draft->settings->ways & 1U << way;
}

static void hand_over_by_cdi(struct draft *draft)
{
    struct buf names = {0};
    for (size_t i = 0; i < draft->wares.count; i++) {
        Kubelet__CdiDevice device = KUBELET__CDI_DEVICE__INIT;
        device.name = arena_printf(draft->arena, "%s=%s", draft->outfitter->cdi_kind,
                                   name_of(draft, &draft->wares.items[i]));
        buf_separate(&names, ",");
        buf_append_text(&names, device.name);
        if (goes(draft, BY_CDI))
            VEC_PUSH(&draft->cdi_devices, arena_copy(draft->arena, &device, 1, sizeof device));
    }
    if (goes(draft, BY_CDI_ANNOTATION)) {
        /* A container may get one of these for each resource, and their keys must differ. */
        const char *key = arena_printf(draft->arena, "cdi.k8s.io/allot_%jx",
                                       (uintmax_t)text_hash(0, buf_text(&names)));
        VEC_PUSH(&draft->annotations, make_pair(draft, key, buf_text(&names)));
    }
    buf_free(&names);
}

static void hand_over_device_files(struct draft *draft)
{
    static const char *const common_files[] = {"/dev/nvidiactl", "/dev/nvidia-uvm",
                                               "/dev/nvidia-uvm-tools", "/dev/nvidia-modeset"};
    for (size_t i = 0; i < COUNT_OF(common_files); i++)
        add_device_file(draft, common_files[i]);
    for (size_t i = 0; i < draft->wares.count; i++)
        add_device_file(draft, arena_printf(draft->arena, "/dev/nvidia%jd",
                                            (intmax_t)draft->wares.items[i].gpu->minor));
}

/* The variable is always set, as CUDA's images set it to every card. */
static void hand_over(struct draft *draft)
{
    struct buf names = {0};
    for (size_t i = 0; i < draft->wares.count; i++) {
        const char *name = name_of(draft, &draft->wares.items[i]);
        buf_separate(&names, ",");
        buf_append_text(&names, name);
        if (goes(draft, BY_MOUNTS))
            add_mount(draft, arena_printf(draft->arena, DEVICE_MOUNTS_FOLDER "/%s", name),
                      "/dev/null", true);
    }
    const char *without_list = goes(draft, BY_MOUNTS) ? DEVICE_MOUNTS_FOLDER : "void";
    set_variable(draft, VISIBLE_VARIABLE,
                 goes(draft, BY_VARIABLE) ? buf_text(&names) : without_list);
    buf_free(&names);
    hand_over_by_cdi(draft);
    if (draft->settings->passes_device_files)
        hand_over_device_files(draft);
}

#define MOVE_LIST(draft, outfit, list)                                                             \
    ((outfit).list = ARENA_COPY((draft)->arena, &(draft)->list),                                   \
     (outfit).n_##list = (draft)->list.count, VEC_FREE(&(draft)->list))

static Kubelet__Outfit *finish(struct draft *draft, bool ok)
{
    Kubelet__Outfit outfit = KUBELET__OUTFIT__INIT;
    hand_over(draft);
    MOVE_LIST(draft, outfit, env);
    MOVE_LIST(draft, outfit, annotations);
    MOVE_LIST(draft, outfit, mounts);
    MOVE_LIST(draft, outfit, device_files);
    MOVE_LIST(draft, outfit, cdi_devices);
    VEC_FREE(&draft->wares);
    return ok ? arena_copy(draft->arena, &outfit, 1, sizeof outfit) : NULL;
}

static struct limiter_limits limits_of(const struct settings *settings, const struct ask *ask,
                                       struct seats seats)
{
    struct limiter_limits limits = {
        LIMITER_LIMITS_MAGIC,
        LIMITER_VERSION,
        settings->disables_core_limit ? LIMITER_POLICY_DISABLE : (uint32_t)settings->core_policy,
        (uint32_t)settings->limiter_log_level,
        (int32_t)ask->priority,
        (uint32_t)seats.count,
        .neighbours_file = NEIGHBOURS_FILE,
    };
    for (size_t i = 0; i < seats.count; i++) {
        struct limiter_card_limits *card = &limits.cards[i];
        snprintf(card->uuid, sizeof card->uuid, "%s", seats.items[i].card->gpu->uuid);
        card->memory_bytes = (uint64_t)(seats.items[i].memory_mib * MIB);
        card->compute_percent = (uint32_t)min64(seats.items[i].cores, WHOLE_PERCENT);
    }
    return limits;
}

static bool add_limiter(struct draft *draft, const struct tenant *tenant, const struct ask *ask,
                        struct seats seats, struct err *err)
{
    if (seats.count > LIMITER_CARDS_MAX)
        return err_set(err, "a container can have slices of at most %d cards", LIMITER_CARDS_MAX);
    const struct store *store = draft->outfitter->store;
    const struct limiter_limits limits = limits_of(draft->settings, ask, seats);
    char *folder = store_container_folder(store, tenant->uid, ask->container);
    bool ok = store_put_limits(folder, &limits, err);
    add_mount(draft, "/etc/ld.so.preload", store->preload, true);
    add_mount(draft, LIMITER_LIBRARY_PATH, store->library, true);
    add_mount(draft, LIMITER_LIMITS_PATH,
              arena_printf(draft->arena, "%s/" LIMITER_LIMITS_FILE, folder), true);
    add_mount(draft, LIMITER_NEIGHBOURS_FOLDER_PATH,
              arena_printf(draft->arena, "%s/" LIMITER_NEIGHBOURS_FOLDER, folder), true);
    add_mount(draft, LIMITER_USAGE_FOLDER_PATH,
              arena_printf(draft->arena, "%s/" LIMITER_USAGE_FOLDER, folder), false);
    free(folder);
    return ok;
}

/* The limiter reads its file. These are for programs that size themselves by HAMi's variables. */
static void tell_limits(struct draft *draft, struct seats seats)
{
    for (size_t i = 0; i < seats.count; i++)
        set_variable(draft, arena_printf(draft->arena, "CUDA_DEVICE_MEMORY_LIMIT_%zu", i),
                     arena_printf(draft->arena, "%jdm", (intmax_t)seats.items[i].memory_mib));
    set_number(draft, "CUDA_DEVICE_SM_LIMIT", seats.items[0].cores);
}

static void tell_units(struct draft *draft, const struct tenant *tenant, const struct ask *ask,
                       const struct seat *seat)
{
    set_number(draft, "ALIYUN_COM_GPU_MEM_IDX", seat->card->gpu->minor);
    set_number(draft, "ALIYUN_COM_GPU_MEM_POD", tenant->pod->holding.grants.items[0].memory_mib);
    set_number(draft, "ALIYUN_COM_GPU_MEM_CONTAINER", ask->count);
    set_number(draft, "ALIYUN_COM_GPU_MEM_DEV", seat->card->capacity.slots);
    if (draft->outfitter->lifts_unit_limits)
        set_variable(draft, "CGPU_DISABLE", "true");
}

/* With memory scaled down, all that is offered is still only a part of the card. */
static bool is_slice(const struct settings *settings, const struct seat *seat)
{
    return !seat->partition && (!seat_is_whole(seat) || settings->memory_milli < MILLI);
}

Kubelet__Outfit *outfit_granted(const struct outfitter *outfitter, const struct catalog *catalog,
                                const struct tenant *tenant, const struct ask *ask,
                                struct arena *arena, struct err *err)
{
    struct draft draft = {outfitter, catalog->settings, .arena = arena};
    struct seats seats = seats_of(catalog, tenant, ask, arena);
    bool in_units = catalog_counts_units(catalog);
    if ((int64_t)seats.count != (in_units ? 1 : ask->count))
        return finish(&draft, err_set(err, "its record has %zu cards for container %s, not %jd",
                                      seats.count, ask->container, (intmax_t)ask->count));
    bool has_slice = false;
    for (const struct seat *seat = seats.items; seat < seats.items + seats.count; seat++) {
        const struct gpu *gpu = seat->card->gpu;
        const struct mig_instance *instance =
            seat->partition ? partition_instance(gpu, seat->partition) : NULL;
        add_ware(&draft,
                 (struct ware){gpu, instance, .uuid = instance ? instance->uuid : gpu->uuid});
        has_slice |= is_slice(catalog->settings, seat);
    }
    if (in_units)
        tell_units(&draft, tenant, ask, &seats.items[0]);
    else if (has_slice)
        tell_limits(&draft, seats);
    bool is_limited =
        has_slice && outfitter->store->library && !(in_units && outfitter->lifts_unit_limits);
    return finish(&draft, !is_limited || add_limiter(&draft, tenant, ask, seats, err));
}

Kubelet__Outfit *outfit_picked(const struct outfitter *outfitter, const struct catalog *catalog,
                               const struct offer *offer, const Kubelet__Choice *choice,
                               struct arena *arena, struct err *err)
{
    struct draft draft = {outfitter, catalog->settings, .arena = arena};
    bool ok = true;
    if (offer->separator && catalog->settings->refuses_several && choice->n_ids > 1)
        ok = err_set(err, "%s is time-sliced here, so a container may ask for 1 and not for %zu",
                     offer->resource, choice->n_ids);
    for (size_t i = 0; ok && i < choice->n_ids; i++) {
        const struct ware *ware = offer_ware(offer, choice->ids[i]);
        if (ware)
            add_ware(&draft, *ware);
        else
            ok = err_set(err, "%s has no device %s", offer->resource,
                         text_excerpt(choice->ids[i]).text);
    }
    return finish(&draft, ok);
}
