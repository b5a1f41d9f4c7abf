/* Unicode's normal forms (UAX 15), for the characters that Hugging Face's tokenizers knows. */
#ifndef TRIVET_OPS_TEXT_NORMAL_FORMS_H
#define TRIVET_OPS_TEXT_NORMAL_FORMS_H

#include "ops/text/text_buffer.h"

typedef struct trivet_normal_form {
    bool is_compatible, is_composed;
} trivet_normal_form;

/* Adds the text to `out` in that form. normaliser.h says what an open text is. */
void trivet_put_in_form(trivet_normal_form form, trivet_text text, bool is_open,
                        trivet_text_buffer *out);

#endif
