/* Which routes are served on which address, and to whom. Whoever reaches /bind can place pods. */
#include "cli/scheduler_settings.h"
#include "net/address.h"

#define HAMI_METRICS_ADDRESS ":9395"
#define VOLCANO_METRICS_ADDRESS ":8080"
#define VOLCANO_HEALTH_ADDRESS ":11251"

static enum exit_status check_addresses(const struct scheduler_settings *settings)
{
    const char *const given[][2] = {
        {"--listen", settings->listen},
        {"--extender-listen", settings->extender_listen},
        {"--webhook-listen", settings->webhook_listen},
        {"--http_bind", settings->http_bind},
        {"--metrics-bind-address", settings->metrics_address},
        {"--listen-address", settings->volcano_metrics_address},
        {"--healthz-address", settings->volcano_health_address},
    };
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        if (given[i][1] && !address_is_valid(given[i][1]))
            return usage_error(SCHEDULER_COMMAND, "%s: %s is not HOST:PORT", given[i][0],
                               text_excerpt(given[i][1]).text);
    }
    return EXIT_DONE;
}

/* Returns what is wrong, or NULL. */
static const char *tls_problem(const struct scheduler_settings *settings)
{
    const struct tls_material *tls = &settings->tls;
    if (!tls->certificate != !tls->key)
        return "a certificate file and a key file are needed together";
    if (tls->client_authorities && (!tls->certificate || !settings->extender_listen))
        return "--extender-client-ca needs --extender-listen, --tls-cert-file and --tls-key-file";
    if (settings->extender_listen && !address_is_loopback(settings->extender_listen) &&
        !tls->client_authorities && !settings->extender_insecure)
        return "--extender-listen is not on loopback, and whoever reaches it can place pods; give "
               "--tls-cert-file, --tls-key-file and --extender-client-ca, or else "
               "--extender-insecure";
    return NULL;
}

static void add(struct serve_options *serve, struct door_options door)
{
    if (door.address)
        serve->doors[serve->door_count++] = door;
}

/* gpushare's one port. PORT is a common name, so it yields to any flag. */
static enum exit_status add_gpushare_door(struct scheduler_settings *settings, struct arena *arena)
{
    struct serve_options *serve = &settings->serve;
    if (!settings->gpushare_port || settings->http_bind || settings->extender_listen)
        return EXIT_DONE;
    const char *address = arena_printf(arena, ":%s", settings->gpushare_port);
    bool is_needed = serve->scheduler.sched.guests_only &&
                     !(settings->listen && address_is_loopback(settings->listen));
    if (address_is_valid(address))
        add(serve, (struct door_options){address, .extender = true,
                                         .trusts_all = settings->extender_insecure,
                                         .optional = !is_needed});
    else if (is_needed)
        return usage_error(SCHEDULER_COMMAND, "PORT: %s is not a port",
                           text_excerpt(settings->gpushare_port).text);
    return EXIT_DONE;
}

static void add_flagged_doors(struct scheduler_settings *settings)
{
    struct serve_options *serve = &settings->serve;
    const struct tls_material server_only = {settings->tls.certificate, .key = settings->tls.key};
    bool insecure = settings->extender_insecure;
    add(serve,
        (struct door_options){settings->listen, .metrics = true,
                              .extender = settings->listen &&
                                          (insecure || address_is_loopback(settings->listen)),
                              .trusts_all = insecure});
    add(serve, (struct door_options){settings->extender_listen, .extender = true,
                                     .trusts_all = insecure || settings->tls.client_authorities,
                                     .tls_files = settings->tls});
    add(serve,
        (struct door_options){settings->webhook_listen, .webhook = true, .tls_files = server_only,
                              .signs_itself = !server_only.certificate});
    add(serve, (struct door_options){settings->http_bind, .extender = true, .webhook = true,
                                     .trusts_all = insecure, .tls_files = server_only});
    const char *usual = settings->http_bind ? HAMI_METRICS_ADDRESS : NULL;
    add(serve, (struct door_options){text_or(settings->metrics_address, usual), .metrics = true,
                                     .optional = !settings->metrics_address});
}

static void add_volcano_doors(struct scheduler_settings *settings)
{
    const struct tls_material server_only = {settings->tls.certificate, .key = settings->tls.key};
    if (settings->volcano_metrics)
        add(&settings->serve, (struct door_options){text_or(settings->volcano_metrics_address,
                                                            VOLCANO_METRICS_ADDRESS),
                                                    .metrics = true});
    if (settings->volcano_health)
        add(&settings->serve,
            (struct door_options){text_or(settings->volcano_health_address, VOLCANO_HEALTH_ADDRESS),
                                  .tls_files = server_only});
}

enum exit_status plan_doors(struct scheduler_settings *settings, struct arena *arena)
{
    struct serve_options *serve = &settings->serve;
    enum exit_status status = check_addresses(settings);
    if (status != EXIT_DONE)
        return status;
    settings->tls.certificate = text_or(settings->tls.certificate, NULL);
    settings->tls.key = text_or(settings->tls.key, NULL);
    if (tls_problem(settings))
        return usage_error(SCHEDULER_COMMAND, "%s", tls_problem(settings));
    add_flagged_doors(settings);
    add_volcano_doors(settings);
    status = add_gpushare_door(settings, arena);

    bool has_extender = false;
    for (size_t i = 0; i < serve->door_count; i++)
        has_extender |= serve->doors[i].extender;
    serve->scheduler.expects_guests =
        serve->scheduler.sched.guests_only || settings->extender_listen;
    if (status == EXIT_DONE && serve->scheduler.sched.guests_only && !has_extender)
        return usage_error(SCHEDULER_COMMAND,
                           "--extender-only needs --extender-listen, or --listen on loopback");
    return status;
}
