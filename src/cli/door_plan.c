/* Which routes are served on which address, and to whom. Whoever reaches /bind can place pods. */
#include "cli/scheduler_settings.h"
#include "net/address.h"

#define HAMI_METRICS_ADDRESS ":9395"
#define VOLCANO_METRICS_ADDRESS ":8080"

static enum exit_status check_addresses(const struct scheduler_settings *settings)
{
    const char *const given[][2] = {
        {"--extender-listen", settings->extender_listen},
        {"--http_bind", settings->http_bind},
        {"--metrics-bind-address", settings->metrics_address},
    };
    enum exit_status status = EXIT_DONE;
    for (size_t i = 0; status == EXIT_DONE && i < COUNT_OF(given); i++)
        status = role_check_address(&settings->role, given[i][0], given[i][1]);
    return status;
}

/* Returns what is wrong, or NULL. */
static const char *tls_problem(const struct scheduler_settings *settings)
{
    const struct tls_material *tls = &settings->role.tls;
    if (tls->client_authorities && (!tls->certificate || !settings->extender_listen))
        return "--extender-client-ca needs --extender-listen, --tls-cert-file and --tls-key-file";
    if (settings->extender_listen && !address_is_loopback(settings->extender_listen) &&
        !tls->client_authorities && !settings->extender_insecure)
        return "--extender-listen is not on loopback, and whoever reaches it can place pods; give "
               "--tls-cert-file, --tls-key-file and --extender-client-ca, or else "
               "--extender-insecure";
    return NULL;
}

/* gpushare's one port. PORT is a common name, so it yields to any flag. */
static enum exit_status add_gpushare_door(struct scheduler_settings *settings, struct arena *arena)
{
    struct serve_options *serve = &settings->serve;
    if (!settings->gpushare_port || settings->http_bind || settings->extender_listen)
        return EXIT_DONE;
    const char *address = arena_printf(arena, ":%s", settings->gpushare_port);
    bool is_needed = serve->scheduler.sched.guests_only &&
                     !(settings->role.listen && address_is_loopback(settings->role.listen));
    if (address_is_valid(address))
        role_add_door(&settings->role,
                      (struct door_options){address, .extender = true,
                                            .trusts_all = settings->extender_insecure,
                                            .optional = !is_needed});
    else if (is_needed)
        return usage_error(SCHEDULER_COMMAND, "PORT: %s is not a port",
                           text_excerpt(settings->gpushare_port).text);
    return EXIT_DONE;
}

static void add_flagged_doors(struct scheduler_settings *settings)
{
    const struct tls_material server_only = {settings->role.tls.certificate,
                                             .key = settings->role.tls.key};
    bool insecure = settings->extender_insecure;
    role_add_door(
        &settings->role,
        (struct door_options){settings->role.listen, .metrics = true,
                              .extender = settings->role.listen &&
                                          (insecure || address_is_loopback(settings->role.listen)),
                              .trusts_all = insecure});
    role_add_door(
        &settings->role,
        (struct door_options){settings->extender_listen, .extender = true,
                              .trusts_all = insecure || settings->role.tls.client_authorities,
                              .tls_files = settings->role.tls});
    role_add_door(&settings->role,
                  (struct door_options){settings->http_bind, .extender = true, .webhook = true,
                                        .trusts_all = insecure, .tls_files = server_only});
    const char *usual = settings->http_bind ? HAMI_METRICS_ADDRESS : NULL;
    role_add_door(&settings->role,
                  (struct door_options){text_or(settings->metrics_address, usual), .metrics = true,
                                        .optional = !settings->metrics_address});
}

enum exit_status plan_doors(struct scheduler_settings *settings, struct arena *arena)
{
    struct serve_options *serve = &settings->serve;
    enum exit_status status = check_addresses(settings);
    if (status != EXIT_DONE)
        return status;
    if (tls_problem(settings))
        return usage_error(SCHEDULER_COMMAND, "%s", tls_problem(settings));
    add_flagged_doors(settings);
    role_add_usual_doors(&settings->role, VOLCANO_METRICS_ADDRESS);
    status = add_gpushare_door(settings, arena);

    bool has_extender = false;
    for (size_t i = 0; i < serve->process.door_count; i++)
        has_extender |= serve->process.doors[i].extender;
    serve->scheduler.expects_guests =
        serve->scheduler.sched.guests_only || settings->extender_listen;
    if (status == EXIT_DONE && serve->scheduler.sched.guests_only && !has_extender)
        return usage_error(SCHEDULER_COMMAND,
                           "--extender-only needs --extender-listen, or --listen on loopback");
    return status;
}
