/* The subcommands. Each takes the arguments after its name, and an arena that outlives it. */
#pragma once

#include "cli/flags.h"

enum exit_status scheduler_command(struct strings arguments, struct arena *arena);
enum exit_status simulate_command(struct strings arguments, struct arena *arena);
enum exit_status dashboard_command(struct strings arguments, struct arena *arena);
enum exit_status cards_command(struct strings arguments, struct arena *arena);
enum exit_status top_command(struct strings arguments, struct arena *arena);
enum exit_status why_command(struct strings arguments, struct arena *arena);
enum exit_status doctor_command(struct strings arguments, struct arena *arena);

/* `allot scheduler`, with the defaults of gpushare's extender. */
enum exit_status gpushare_command(struct strings arguments, struct arena *arena);
enum exit_status volcano_command(struct strings arguments, struct arena *arena);

enum exit_status operator_command(struct strings arguments, struct arena *arena);
enum exit_status detector_command(struct strings arguments, struct arena *arena);
enum exit_status agent_command(struct strings arguments, struct arena *arena);
enum exit_status controller_command(struct strings arguments, struct arena *arena);
enum exit_status volcano_controller_command(struct strings arguments, struct arena *arena);

/* The client, which does what Volcano's vcctl does. */
enum exit_status job_command(struct strings arguments, struct arena *arena);
enum exit_status jobflow_command(struct strings arguments, struct arena *arena);
enum exit_status jobtemplate_command(struct strings arguments, struct arena *arena);
enum exit_status pod_command(struct strings arguments, struct arena *arena);
enum exit_status queue_command(struct strings arguments, struct arena *arena);

/* Whether `program` is vcctl or one of its short forms, such as vsub; and running as that. */
bool vcctl_answers_to(const char *program);
enum exit_status vcctl_command(const char *program, struct strings arguments, struct arena *arena);
