/* Connects an exchange's body and reply to Trivet's JSON codec. */
#include "orchestrator.h"

#include <string.h>

/* A misspelt key must not pass for a missing one. But a task may list an agent that has left. */
static void on_warning(void *argument, const trivet_json_fault *warning) {
    exchange *x = argument;
    if (x->route->is_for_tasks &&
        (strcmp(warning->key, "exclude_agents") == 0 || strcmp(warning->key, "only_agents") == 0))
        return;
    trivet_error error;
    trivet_error_set(&error, TRIVET_ERROR_ARGUMENT, "a warning is an error: %s", warning->cause);
    fail(x, error.status, error.message);
}

trivet_status open_reader(exchange *x, const char *text, size_t bytes, trivet_error *error) {
    trivet_json_reader_options options;
    trivet_json_reader_options_init(&options, sizeof options);
    options.text = text;
    options.bytes = bytes;
    if (!x->route->is_for_tasks) options.other_keys = attribute_names;
    options.on_warning = on_warning;
    options.user_data = x;
    return trivet_json_reader_create(&options, &x->reader, error);
}

void add_id(exchange *x, const char *before, trivet_given_id id) {
    char text[6 * MOST_ID_BYTES + 3]; /* every byte escaped, two quotes and a NUL */
    trivet_json_write_id(id, text, sizeof text);
    evbuffer_add_printf(x->reply, "%s%s", before, text);
}

void add_float(exchange *x, const char *before, float value) {
    char text[32];
    trivet_json_write_float(value, text, sizeof text);
    evbuffer_add_printf(x->reply, "%s%s", before, text);
}

/* A message may quote bytes from the request that are not UTF-8, which JSON cannot hold. */
void add_message(exchange *x, const char *message) {
    json_t *utf8 = json_string(message);
    char text[TRIVET_MESSAGE_BYTES] = "";
    for (size_t i = 0; message[i] && i + 1 < sizeof text; i++)
        text[i] = (char)(!utf8 && message[i] & 0x80 ? '?' : message[i]);
    json_decref(utf8);
    add_id(x, ",\"message\":", trivet_id_of_string(text));
}
