#include "daemon/dashboard.h"

#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/lookout.h"
#include "net/address.h"

#define NAME "dashboard"
#define USUAL_ADDRESS "127.0.0.1:8070"

static const char description[] =
    "Serves a live, read-only web page of the cluster's cards, queues and waiting pods, to\n"
    "this machine alone. It needs the right to list and watch nodes and all pods.\n";

static const char examples[] = "  # The current kubectl context\n"
                               "  allot dashboard\n\n"
                               "  # A second cluster, on any free port\n"
                               "  allot dashboard --context staging --listen localhost:0\n";

static enum exit_status serve(struct lookout *lookout, const char *address)
{
    struct dashboard dashboard;
    struct err err;
    bool ok = dashboard_open(&dashboard, &lookout->observer, address, &err) &&
              observer_load(&lookout->observer, &err);
    if (ok) {
        int host_length = (int)(strrchr(address, ':') - address);
        printf("The dashboard is at http://%.*s:%d/ until you press Ctrl-C.\n", host_length,
               address, http_server_port(dashboard.server));
        fflush(stdout);
        dashboard_run(&dashboard);
    }
    dashboard_close(&dashboard);
    return ok ? EXIT_DONE : lookout_fail(lookout, &err);
}

enum exit_status dashboard_command(struct strings arguments, struct arena *arena)
{
    const char *address = USUAL_ADDRESS;
    struct lookout lookout = {NAME, .options.follows = true};
    const struct flag own[] = {
        {"listen", "HOST:PORT", "A loopback address. Default: " USUAL_ADDRESS ".",
         .text = &address},
    };
    const struct command command = {NAME, "[FLAG]...", description, examples,
                                    lookout_flags(&lookout, FLAGS_COPY(arena, own), arena)};
    struct strings operands = {0};
    enum exit_status status;
    if (!flags_parse(&command, arguments, arena, &operands, &status))
        return status;
    if (operands.count)
        return usage_error(NAME, "it takes no operand, but got %s",
                           text_excerpt(operands.items[0]).text);
    if (!address_is_valid(address))
        return usage_error(NAME, "--listen: %s is not HOST:PORT", text_excerpt(address).text);
    if (!address_is_loopback(address))
        return usage_error(NAME,
                           "--listen: %s is not on loopback, and the page has no login; from "
                           "another machine, use ssh -L",
                           text_excerpt(address).text);
    status = lookout_open(&lookout, arena);
    if (status == EXIT_DONE)
        status = serve(&lookout, address);
    lookout_close(&lookout);
    return status;
}
