check_PROGRAMS += tests/text/print_ids
tests_text_print_ids_LDADD = libcore.la
