#include "cli/role_flags.h"

#include <stdio.h>

#include "base/log.h"
#include "base/number.h"
#include "net/address.h"

#define LEASE_DEFAULT_MS (15 * SECOND_MS)
#define LEASE_LEAST_MS (3 * SECOND_MS)
#define WATCH_S_DEFAULT 30
#define WATCH_S_MOST 3600
#define CERTIFICATE_DEFAULT_MS (90 * (24 * HOUR_MS))
#define CERTIFICATE_LEAST_MS (4 * SECOND_MS)
#define KLOG_DEBUG_VERBOSITY 5 /* The peers' charts set up to 4. */
#define VOLCANO_HEALTH_ADDRESS ":11251"
#define REDIRECTION "2>&1" /* Volcano's chart passes this, though no shell reads it. */

/* klog's outputs, and the tuning of Go's clients. */
static const char *const moot_switches[] = {
    "logtostderr",  "alsologtostderr",  "add_dir_header",
    "skip_headers", "skip_log_headers", "one_output",
};

static const char *const moot_values[] = {
    "stderrthreshold",
    "vmodule",
    "log_dir",
    "log_file",
    "log_file_max_size",
    "log_backtrace_at",
    "log-flush-frequency",
    "master",
    "ca-cert-file",
    "kube-api-qps",
    "kube-api-burst",
    "feature-gates",
    "leader-elect-renew-deadline",
    "leader-elect-retry-period",
    "leader-elect-resource-lock",
};

static struct flags cluster_flags(struct role_settings *settings, struct arena *arena)
{
    struct process_options *process = settings->process;
    const struct flag flags[] = {
        {"kubeconfig", "FILE", "Default: $KUBECONFIG, the pod's own settings,\nor ~/.kube/config.",
         .text = &process->sources.kubeconfig},
        {"context", "NAME", "Default: the kubeconfig's current context.",
         .text = &process->sources.context},
        {"service-account-dir", "DIR", "Where a pod's token and CA are mounted.",
         .text = &process->sources.service_account_dir},
        {"watch-timeout", "SECONDS",
         "Renew each watch this often, and so notice\na silent connection. Default: 30.",
         .number = &process->watch_timeout_s, 1, WATCH_S_MOST},
        {"listen", "HOST:PORT", "Serve /healthz, /readyz and /metrics.", .text = &settings->listen},
        {"log-level", "LEVEL", "debug, info (default), warn or error.",
         .text = &settings->log_level},
        {"log-format", "FORMAT", "text (default) or json.", .text = &settings->log_format},
        {"v", "LEVEL", .letter = 'v', .number = &settings->verbosity, 0, INT32_MAX},
        {"version", .on = &settings->prints_version},
    };
    return FLAGS_COPY(arena, flags);
}

static struct flags lease_flags(struct role_settings *settings, struct arena *arena)
{
    struct lease_options *lease = settings->lease;
    const struct flag flags[] = {
        {"leader-elect", NULL, "Act only while holding a Lease.", .on = settings->leader_elect},
        {"leader-elect-resource-name", "NAME", "Of the Lease. Default: allot- and the command.",
         .text = &lease->name, .may_be_empty = true},
        {"leader-elect-resource-namespace", "NAME", "Default: the pod's or the context's.",
         .text = &lease->ns, .may_be_empty = true},
        {"leader-elect-lease-duration", "DURATION", "Default: 15s.",
         .duration_ms = &lease->duration_ms, .least = LEASE_LEAST_MS},
        {"lock-object-namespace", "NAME", .text = &lease->ns, .may_be_empty = true},
    };
    return FLAGS_COPY(arena, flags);
}

static struct flags listener_flags(struct role_settings *settings, struct arena *arena)
{
    struct webhook_certificate_options *certificate = &settings->process->certificate;
    const struct flag flags[] = {
        {"webhook-listen", "HOST:PORT", "Serve the admission webhook, over TLS.",
         .text = &settings->webhook_listen},
        {"tls-cert-file", "FILE", "For what is served over TLS. It is read again\nwhen it changes.",
         .text = &settings->tls.certificate},
        {"tls-key-file", "FILE", "Its key.", .text = &settings->tls.key},
        {"tls-private-key-file", "FILE", .text = &settings->tls.key, .may_be_empty = true},
        {"webhook-configuration", "NAME",
         "With no certificate file, the webhook makes its\nown and publishes it in this object.",
         .text = &certificate->configuration},
        {"webhook-cert-lifetime", "DURATION", "Of that certificate. Default: 2160h.",
         .duration_ms = &certificate->lifetime_ms, .least = CERTIFICATE_LEAST_MS},
        {"enable-metrics", .on = &settings->volcano_metrics},
        {"listen-address", "HOST:PORT", .text = &settings->volcano_metrics_address},
        {"enable-healthz", .on = &settings->volcano_health},
        {"healthz-address", "HOST:PORT", .text = &settings->volcano_health_address},
    };
    return FLAGS_COPY(arena, flags);
}

struct flags role_basic_flags(struct role_settings *settings, struct arena *arena)
{
    settings->process->sources.service_account_dir = SERVICE_ACCOUNT_DIR;
    settings->process->watch_timeout_s = WATCH_S_DEFAULT;
    settings->log_format = "text";
    return flags_join(
        cluster_flags(settings, arena),
        flags_moot(STRINGS_OF(moot_switches), STRINGS_OF(moot_values), &settings->moot, arena),
        arena);
}

struct flags role_elected_flags(struct role_settings *settings, struct arena *arena)
{
    settings->lease->duration_ms = LEASE_DEFAULT_MS;
    return flags_join(role_basic_flags(settings, arena), lease_flags(settings, arena), arena);
}

struct flags role_flags(struct role_settings *settings, struct arena *arena)
{
    settings->process->certificate.lifetime_ms = CERTIFICATE_DEFAULT_MS;
    return flags_join(role_elected_flags(settings, arena), listener_flags(settings, arena), arena);
}

bool role_parse(struct role_settings *settings, const struct command *command,
                struct strings arguments, struct arena *arena, enum exit_status *status)
{
    struct strings operands = {0};
    if (!flags_parse(command, arguments, arena, &operands, status))
        return false;
    for (size_t i = 0; i < operands.count && *status == EXIT_DONE; i++) {
        if (!text_equal(operands.items[i], REDIRECTION))
            *status = usage_error(command->name, "%s is not a flag",
                                  text_excerpt(operands.items[i]).text);
    }
    if (settings->prints_version)
        puts("allot " ALLOT_VERSION);
    return *status == EXIT_DONE && !settings->prints_version;
}

/* LOG_LEVEL is a common name, so a value that is not ours is no error. */
static const char *implied_log_level(const struct role_settings *settings)
{
    const char *variable = text_or(getenv("LOG_LEVEL"), "");
    enum log_level level;
    if (settings->verbosity >= KLOG_DEBUG_VERBOSITY)
        return "debug";
    return log_level_parse(variable, &level) ? variable : "info";
}

static enum exit_status configure_log(const struct role_settings *settings)
{
    enum log_level level;
    bool as_json = text_equal(settings->log_format, "json");
    if (!log_level_parse(text_or(settings->log_level, implied_log_level(settings)), &level))
        return usage_error(settings->command, "--log-level: %s is none of debug, info, warn, error",
                           text_excerpt(settings->log_level).text);
    if (!as_json && !text_equal(settings->log_format, "text"))
        return usage_error(settings->command, "--log-format: %s is neither text nor json",
                           text_excerpt(settings->log_format).text);
    log_configure(level, as_json ? LOG_AS_JSON : LOG_AS_TEXT);
    return EXIT_DONE;
}

enum exit_status role_check_address(const struct role_settings *settings, const char *flag,
                                    const char *address)
{
    return !address || address_is_valid(address)
               ? EXIT_DONE
               : usage_error(settings->command, "%s: %s is not HOST:PORT", flag,
                             text_excerpt(address).text);
}

enum exit_status role_apply(struct role_settings *settings)
{
    const char *const addresses[][2] = {
        {"--listen", settings->listen},
        {"--webhook-listen", settings->webhook_listen},
        {"--listen-address", settings->volcano_metrics_address},
        {"--healthz-address", settings->volcano_health_address},
    };
    enum exit_status status = configure_log(settings);
    for (size_t i = 0; status == EXIT_DONE && i < COUNT_OF(addresses); i++)
        status = role_check_address(settings, addresses[i][0], addresses[i][1]);
    if (settings->lease) /* Which counts whole seconds. */
        settings->lease->duration_ms -= settings->lease->duration_ms % SECOND_MS;
    if (status == EXIT_DONE && !settings->tls.certificate != !settings->tls.key)
        return usage_error(settings->command,
                           "a certificate file and a key file are needed together");
    return status;
}

void role_add_door(struct role_settings *settings, struct door_options door)
{
    if (door.address)
        settings->process->doors[settings->process->door_count++] = door;
}

void role_add_usual_doors(struct role_settings *settings, const char *volcano_metrics_address)
{
    const struct tls_material server_only = {settings->tls.certificate, .key = settings->tls.key};
    role_add_door(settings, (struct door_options){settings->webhook_listen, .webhook = true,
                                                  .tls_files = server_only,
                                                  .signs_itself = !server_only.certificate});
    if (settings->volcano_metrics)
        role_add_door(settings, (struct door_options){text_or(settings->volcano_metrics_address,
                                                              volcano_metrics_address),
                                                      .metrics = true});
    if (settings->volcano_health)
        role_add_door(settings, (struct door_options){text_or(settings->volcano_health_address,
                                                              VOLCANO_HEALTH_ADDRESS),
                                                      .tls_files = server_only});
}

void role_log_moot(const struct role_settings *settings)
{
    if (settings->moot.length)
        log_warn("accepted, but with no effect: %s", settings->moot.bytes);
}
