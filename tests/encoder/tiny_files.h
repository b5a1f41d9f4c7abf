/* What the two files of the tiny encoders share. */
#ifndef TRIVET_TESTS_ENCODER_TINY_FILES_H
#define TRIVET_TESTS_ENCODER_TINY_FILES_H

#include "tests/encoder/tiny.h"

#include <stdio.h>

#define TINY_REQUIRE(condition) ((condition) ? (void)0 : tiny_abort(#condition))

_Noreturn void tiny_abort(const char *fault);

FILE *tiny_open(const char *folder, const char *name);
void tiny_close(FILE *file);

size_t tiny_vocabulary(void);

/* Writes every file but the weights. */
void tiny_write_json(const tiny_model *model, const char *folder);

#endif
