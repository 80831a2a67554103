// keep_output.h: runs a tool that deletes its output file when it fails, and puts that file back.
#ifndef CT_DRIVER_KEEP_OUTPUT_H
#define CT_DRIVER_KEEP_OUTPUT_H

#include "driver/process.h"

// Returns the command's exit status, or becomes the command if there is no file to keep.
int ct_run_keeping_output(ct_arena *arena, ct_words command, const char *output);

#endif
