/* The detector role: keeps its node's labels for hardware and system, where NFD is absent. */
#pragma once

#include "daemon/process.h"
#include "node/hardware.h"

struct detector_options {
    const char *node_name;
    struct hardware_sources sources;
    int64_t interval_ms;
};

bool serve_detector(const struct process_options *process_options,
                    const struct detector_options *options, struct err *err);
