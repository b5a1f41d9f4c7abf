/* The program's commands. Each is defined in the file of its name. */
#ifndef TRIVET_CLI_COMMANDS_COMMANDS_H
#define TRIVET_CLI_COMMANDS_COMMANDS_H

#include "cli/base/options.h"

extern const command bench_command;
extern const command devices_command;
extern const command embed_command;
extern const command evaluate_command;
extern const command fit_command;
extern const command predict_command;
extern const command cosine_command;
extern const command grid_command;
extern const command search_command;
extern const command route_command;
extern const command save_command;
extern const command report_command;

#endif
