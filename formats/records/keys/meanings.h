/* What the name of a key or column suggests about its values. */
#ifndef TRIVET_FORMATS_RECORDS_KEYS_MEANINGS_H
#define TRIVET_FORMATS_RECORDS_KEYS_MEANINGS_H

enum {
    TRIVET_MEANS_ID = 1 << 0,
    TRIVET_MEANS_INDEX = 1 << 1, /* the row's number, as pandas writes it */
    TRIVET_MEANS_NAME = 1 << 2,
    TRIVET_MEANS_TEXT = 1 << 3,
    TRIVET_MEANS_VECTOR = 1 << 4,
    TRIVET_MEANS_LABEL = 1 << 5,
    TRIVET_MEANS_SURE_LABEL = 1 << 6, /* even beside an id */
    TRIVET_MEANS_DESCRIPTION = 1 << 7,
    TRIVET_MEANS_EXAMPLES = 1 << 8, /* of the tasks that one agent takes */
    TRIVET_MEANS_AGENTS = 1 << 9,   /* a catalogue's list */
    TRIVET_MEANS_SCHEMA = 1 << 10,  /* of a tool's arguments, in which nothing is looked for */
    TRIVET_MEANS_DETAIL = 1 << 11,  /* of the file or of the service that wrote it */
    TRIVET_MEANS_OTHER_NUMBERS = 1 << 12, /* than an embedding's */
    TRIVET_MEANS_SOME_ID =
        1 << 13 /* perhaps another thing's, such as a document's for each of its chunks */
};

/* Returns a set of those. Case, a plural's "s", spaces, '_' and '-' make no difference. */
unsigned trivet_meanings_of(const char *name);

#endif
