/* Room for a text on its way through a tokeniser. A short one stays on the stack. */
#ifndef TRIVET_OPS_TEXT_TEXT_BUFFER_H
#define TRIVET_OPS_TEXT_TEXT_BUFFER_H

#include <trivet/encoder.h>

#include <string.h>

/* Normalising may lengthen a text, but no further than this. */
enum { TRIVET_MOST_NORMALISED_BYTES = 4 << 20 };

/* What went wrong in any of the buffers that serve one text. Writers need not check each write. */
typedef struct trivet_buffer_faults {
    bool is_too_long, lacks_memory;
} trivet_buffer_faults;

typedef struct trivet_text_buffer {
    char *data;
    size_t bytes, capacity;
    bool is_stopped; /* a write failed, so later ones are dropped until it is cleared */
    trivet_buffer_faults *faults;
    _Alignas(8) char local[4096];
} trivet_text_buffer;

static inline void trivet_text_buffer_clear(trivet_text_buffer *buffer) {
    buffer->bytes = 0;
    buffer->is_stopped = false;
}

static inline void trivet_text_buffer_init(trivet_text_buffer *buffer,
                                           trivet_buffer_faults *faults) {
    trivet_text_buffer_clear(buffer);
    buffer->data = buffer->local;
    buffer->capacity = sizeof buffer->local;
    buffer->faults = faults;
}

void trivet_text_buffer_free(trivet_text_buffer *buffer);

/* Makes the capacity at least `bytes`, with no limit but memory. It keeps the content. */
bool trivet_text_buffer_reserve(trivet_text_buffer *buffer, size_t bytes);

/* The same, within the limit on a normalised text. */
bool trivet_text_buffer_grow(trivet_text_buffer *buffer, size_t bytes);

/* Adds all of the text, or none. */
static inline void trivet_text_buffer_add(trivet_text_buffer *buffer, trivet_text text) {
    const size_t end = buffer->bytes + text.bytes;
    if (buffer->is_stopped || (end > buffer->capacity && !trivet_text_buffer_grow(buffer, end)))
        return;
    memcpy(buffer->data + buffer->bytes, text.data, text.bytes);
    buffer->bytes = end;
}

void trivet_text_buffer_add_char(trivet_text_buffer *buffer, uint32_t code);

static inline trivet_text trivet_text_buffer_text(const trivet_text_buffer *buffer) {
    return (trivet_text){buffer->data, buffer->bytes};
}

#endif
