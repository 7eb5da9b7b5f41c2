/* Runs the controller as a process, until a stop signal. */
#pragma once

#include "daemon/controller.h"
#include "daemon/process.h"

/* The Lease's identity is filled in. As process_run(). */
bool serve_controller(const struct process_options *process_options,
                      struct controller_options options, struct err *err);
