#include "ops/text/text_buffer.h"

#include <stdlib.h>
#include <utf8proc.h>

void trivet_text_buffer_free(trivet_text_buffer *buffer) {
    if (buffer->data != buffer->local) free(buffer->data);
}

bool trivet_text_buffer_reserve(trivet_text_buffer *buffer, size_t bytes) {
    if (bytes <= buffer->capacity) return true;
    /* A power of two, so that it meets the limit exactly. */
    size_t capacity = buffer->capacity;
    while (capacity < bytes) capacity *= 2;
    char *data = malloc(capacity);
    if (!data) {
        buffer->is_stopped = buffer->faults->lacks_memory = true;
        return false;
    }
    memcpy(data, buffer->data, buffer->bytes);
    trivet_text_buffer_free(buffer);
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

bool trivet_text_buffer_grow(trivet_text_buffer *buffer, size_t bytes) {
    if (bytes <= TRIVET_MOST_NORMALISED_BYTES) return trivet_text_buffer_reserve(buffer, bytes);
    buffer->is_stopped = buffer->faults->is_too_long = true;
    return false;
}

void trivet_text_buffer_add_char(trivet_text_buffer *buffer, uint32_t code) {
    utf8proc_uint8_t bytes[4];
    const size_t count = (size_t)utf8proc_encode_char((utf8proc_int32_t)code, bytes);
    trivet_text_buffer_add(buffer, (trivet_text){(const char *)bytes, count});
}
