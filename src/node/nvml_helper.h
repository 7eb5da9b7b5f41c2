/* The helper process, in which every call to NVML is made. */
#pragma once

/* The program's main() hands over to this for HELPER_COMMAND. `job` may be NULL. */
_Noreturn void nvml_helper_run(const char *job);
